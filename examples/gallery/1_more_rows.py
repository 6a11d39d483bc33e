"""Would more rows help?

`advise` compares some models on a table, and gives one decision. Here 300 handwritten digits are
labelled, a label costs 0.50, and the goal is an accuracy of 98%.
"""

from sklearn.datasets import load_digits

from learning_capacity import advise

table = load_digits(as_frame=True).frame.sample(300, random_state=0)
report = advise(
    table, "target", metric="accuracy", goal=0.98, cost_per_row=0.5, model=["linear", "extra-trees"]
)
print(report.decision.text)
print(report.plan.steps.round(3).to_string(index=False))
report.plan.plot().savefig("plan.png")
