"""A file for each tool."""
