"""The learning capacity counts parameters

Least squares with p weights has a learning capacity that settles at p/2. Here p is 20. The small
sizes lie above that, as least squares overfits badly when it has few rows for each weight.
"""

import numpy as np
from sklearn.linear_model import LinearRegression

from learning_capacity import estimate_capacity

rng = np.random.default_rng(0)
X = rng.normal(size=(5000, 20))
y = X.sum(axis=1) + rng.normal(size=5000)

model = LinearRegression(fit_intercept=False)
result = estimate_capacity(model, X, y, metric="log_loss", noise_std=1, replicates=10)
columns = ["n", "capacity", "capacity_low", "capacity_high"]
print(result.curve[columns].round(1).to_string(index=False))
print("The capacity is", result.regime)
result.plot().savefig("capacity.png")
