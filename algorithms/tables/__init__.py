"""Layers as arrays: numbers from text, field lists, gaps, scaling and census tables."""
