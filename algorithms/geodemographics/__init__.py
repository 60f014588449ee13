"""Geodemographic classification."""
