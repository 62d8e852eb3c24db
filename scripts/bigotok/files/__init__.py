"""Paths, and reading and writing Parquet, JSON, YAML, tables and text."""
