"""The functions that the rules run. Each module imports only what it needs, so that a run starts quickly."""
