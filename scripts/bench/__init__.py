"""Benchmarks of speed. They are run by hand; see docs/performance.md."""
