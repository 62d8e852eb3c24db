"""Custom benchmarks, from users' files."""
