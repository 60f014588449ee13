"""The interpreter that does the mathematics, and the worker processes that run on it."""
