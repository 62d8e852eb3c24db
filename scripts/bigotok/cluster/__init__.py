"""Where generation runs: cards, placement, requests to a scheduler, and devices."""
