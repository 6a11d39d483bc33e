"""The paper's estimate of U(N) from Langevin chains."""
