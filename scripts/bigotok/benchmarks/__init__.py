"""Benchmarks: items to score, and the layouts of their prompts. `registry` lists them."""
