"""The functions that the rules run. Each module imports only what it needs, since most jobs are short."""
