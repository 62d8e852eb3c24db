"""Tables, figures and the page, from a summary."""
