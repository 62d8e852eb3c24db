"""The back end for OpenAI-compatible endpoints."""
