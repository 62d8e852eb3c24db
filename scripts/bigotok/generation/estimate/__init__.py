"""What a study will take, before it is run: `bigotok plan`."""
