"""Benchmarks: items to score, and the layouts of their prompts. `known` lists them."""
