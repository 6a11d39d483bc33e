"""Which labels are wrong?

Here 15% of the labels are spoilt. The decision asks for a check before any purchase, and
`to_check` lists the likeliest errors first.
"""

import numpy as np
from sklearn.datasets import load_digits

from learning_capacity import advise

table = load_digits(as_frame=True).frame.sample(800, random_state=0)
true_labels = table["target"].copy()
rng = np.random.default_rng(0)
is_spoilt = rng.random(800) < 0.15
table["target"] = (true_labels + is_spoilt * rng.integers(1, 10, 800)) % 10

report = advise(table, "target", metric="accuracy", goal=0.9, model="extra-trees", replicates=5)
print(report.decision.text)

suspects = report.to_check[:50]
print(suspects[["target", "suggested_label", "probability_of_label"]].head())
right = (suspects["suggested_label"] == true_labels[suspects.index]).sum()
print(f"Of the first 50 suggestions, {right} are the true label.")
