"""The paper's quantitative claims, and the rules that give each of them two verdicts."""
