"""More data, or a larger model?

`fit_scaling_law` fits the loss against both. These runs are made up from the law of Hoffmann et
al., with 1% of noise. The plan divides 5,000 between new tokens and compute.
"""

import numpy as np

from learning_capacity import fit_scaling_law

weights, tokens = np.meshgrid(np.geomspace(2e7, 6e8, 6), np.geomspace(5e8, 3e10, 5))
noise = np.random.default_rng(0).lognormal(0, 0.01, weights.shape)
loss = (1.69 + 406.4 / weights**0.34 + 410.7 / tokens**0.28) * noise

law = fit_scaling_law(weights, tokens, loss)
print(law.summary)
plan = law.plan(max_cost=5000, cost_per_flop=2e-18, cost_per_row=1e-8, rows_in_hand=3e10)
print(plan.summary)
plan.plot().savefig("plan.png")
