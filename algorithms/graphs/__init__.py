"""Graphs of areas, points and lines."""
