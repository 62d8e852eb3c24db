"""The summary and Token Cost, as pure functions of cell files and summary tables."""
