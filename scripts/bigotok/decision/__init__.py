"""From measurements to a choice: intervals, the frontier and a recommendation (docs/deciding.md)."""
