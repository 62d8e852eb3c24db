"""Verdicts in words. Nothing here decides anything."""
