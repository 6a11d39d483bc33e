"""How many labels does a text classifier need for 85% accuracy: TF-IDF, or a frozen encoder?

    pip install sentence-transformers
    python examples/frozen_encoder.py banking77.csv

The file has the columns `text` and `target`. Banking77 holds 13,083 questions to a bank in 77
classes (Casanueva et al., PolyAI; CC BY 4.0). This pretends that only 3,000 are labelled, and then
checks the answer on the others.
"""

import sys

import numpy as np
import pandas as pd
from sentence_transformers import SentenceTransformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from learning_capacity import compare, estimate_capacity

GOAL = 0.85
LABELLED = 3000
KEPT_FOR_THE_CHECK = 3000

table = pd.read_csv(sys.argv[1]).sample(frac=1, random_state=0)
texts = table["text"].tolist()
labels = table["target"].to_numpy()

# The encoder is frozen and sees no label, so each text is encoded once, before any split.
vectors = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2").encode(texts)
classifier = LogisticRegression(C=30, max_iter=300)
candidates = {
    "TF-IDF": (make_pipeline(TfidfVectorizer(sublinear_tf=True), classifier), texts),
    "MiniLM": (classifier, vectors),
}

results = []
for name, (model, x) in candidates.items():
    result = estimate_capacity(
        model, x[:LABELLED], labels[:LABELLED], metric="accuracy", goal=GOAL, name=name
    )
    results.append(result)
    print(f"{name}: {result.advice}")

    rows = int(np.minimum(result.metric().rows_for(GOAL).rows, len(labels) - KEPT_FOR_THE_CHECK))
    check = slice(-KEPT_FOR_THE_CHECK, None)
    accuracy = model.fit(x[:rows], labels[:rows]).score(x[check], labels[check])
    print(f"Trained on {rows:,} rows, its accuracy on new rows is {accuracy:.1%}.\n")

print(compare(*results, metric="accuracy").summary)
