"""The tables, figures and claims of the paper, drawn from summaries alone."""
