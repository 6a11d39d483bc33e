"""Which of two models is better, now and later?

Naive Bayes soon stops learning. A logistic regression overfits at first, and then pulls ahead.
Two results on the same rows are compared row by row, which cancels most of the noise.
"""

from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

from learning_capacity import compare, estimate_capacity

X, y = make_classification(2000, 60, n_informative=12, n_redundant=8, random_state=1)
options = {"metric": "accuracy", "replicates": 5}
bayes = estimate_capacity(GaussianNB(), X, y, name="naive Bayes", **options)
linear = estimate_capacity(LogisticRegression(C=100), X, y, name="logistic", **options)

comparison = compare(linear, bayes)
print(comparison.summary)
comparison.plot().savefig("comparison.png")
