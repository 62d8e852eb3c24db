"""The study file: reading it, checking it and expanding its grid. Nothing here needs a network."""
