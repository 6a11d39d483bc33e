"""The tables, figures and claims of both texts, and the experiments that only they need."""
