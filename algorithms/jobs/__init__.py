"""A file for each tool. A job runs the mathematics, and maps its results to outputs and a report."""
