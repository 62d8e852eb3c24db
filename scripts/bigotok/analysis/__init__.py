"""Pure functions from cell files and summary tables to numbers. Nothing here imports a back end."""
