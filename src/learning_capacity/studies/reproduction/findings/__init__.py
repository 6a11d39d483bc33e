"""The main findings of the page, each of which is left out unless the results bear it out."""
