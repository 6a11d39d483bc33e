"""A curve that you already have

`fit_curve` needs no model and no data, only the scores that you measured at a few sizes. These are
made up.
"""

from learning_capacity import fit_curve

rows = [250, 500, 1000, 2000, 4000]
accuracy = [0.712, 0.768, 0.809, 0.842, 0.866]
curve = fit_curve(rows, accuracy, stderr=0.004, metric="accuracy").metric()

value, low, high = curve.forecast(16_000)
print(f"With 16,000 rows: {value:.3f}, likely {low:.3f} to {high:.3f}.")
plan = curve.plan(0.9, cost_per_row=0.1)
print(plan.summary)
plan.plot().savefig("plan.png")
