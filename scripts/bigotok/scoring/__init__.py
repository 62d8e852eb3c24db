"""From stored replies to a scored row per item."""
