"""Times and scores the tools beside their peers. docs/benchmarks.md shows the results."""
