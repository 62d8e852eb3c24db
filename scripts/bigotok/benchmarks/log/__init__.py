"""A benchmark from production's log of requests and responses (docs/logs.md)."""
