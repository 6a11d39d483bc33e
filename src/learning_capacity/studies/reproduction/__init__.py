"""One document that sets every result beside the paper's."""
