"""Results that other tools made, brought into the form that the analysis reads (docs/importing.md)."""
