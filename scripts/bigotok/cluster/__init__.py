"""Where generation runs: placement on GPUs, requests to a scheduler, and a machine's devices."""
