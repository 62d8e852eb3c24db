"""Where generation runs: gpus, placement, requests to a scheduler, and devices."""
