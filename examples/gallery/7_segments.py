"""Which classes gain most?

`by` gives a learning curve for each class, or for each value of any column, with no more training.
"""

from sklearn.datasets import load_digits
from sklearn.neighbors import KNeighborsClassifier

from learning_capacity import estimate_capacity

X, y = load_digits(return_X_y=True)
result = estimate_capacity(KNeighborsClassifier(10), X[::3], y[::3], metric="f1")
classes = result.by(y[::3])
print(classes.table.round(3).to_string(index=False))
classes.plot().savefig("classes.png")
