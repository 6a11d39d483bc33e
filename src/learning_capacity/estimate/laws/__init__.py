"""The paper's two laws for U(N), fitted to a measured curve."""
