"""Running strategies over items, against the store and a back end."""
