"""Tables, figures and the page, from a summary. Nothing here imports a back end."""
