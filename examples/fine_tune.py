"""Fine-tune a pretrained text model, as one of the jobs of `estimate --export`.

    python examples/fine_tune.py TRAIN TEST OUT SEED

TRAIN has the texts in its first column and the labels in its last. docs/how-to/costly-models.md
shows the whole procedure.
"""

import sys

import pandas as pd
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer, logging

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
EPOCHS = 5
BATCH_SIZE = 16
LEARNING_RATE = 1e-4
# The new output layer starts from nothing, and needs larger steps than the pretrained ones.
HEAD_LEARNING_RATE = 1e-2


def fine_tune(
    texts: list[str], labels: pd.Series, test_texts: list[str], seed: int
) -> pd.DataFrame:
    """Return each test text's probability of each label."""
    torch.manual_seed(seed)
    codes, classes = pd.factorize(labels)
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForSequenceClassification.from_pretrained(MODEL, num_labels=len(classes))

    def logits(some_texts: list[str]) -> torch.Tensor:
        tokens = tokenizer(some_texts, padding=True, truncation=True, max_length=48)
        return model(**tokens.convert_to_tensors("pt")).logits

    groups = [
        {"params": model.base_model.parameters(), "lr": LEARNING_RATE},
        {"params": model.classifier.parameters(), "lr": HEAD_LEARNING_RATE},
    ]
    optimiser = torch.optim.AdamW(groups)
    batches = [b for _ in range(EPOCHS) for b in torch.randperm(len(texts)).split(BATCH_SIZE)]
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.0, len(batches))
    targets = torch.tensor(codes)
    model.train()
    for batch in batches:
        loss = torch.nn.functional.cross_entropy(logits([texts[i] for i in batch]), targets[batch])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()

    model.eval()
    with torch.inference_mode():
        parts = [logits(test_texts[start : start + 64]) for start in range(0, len(test_texts), 64)]
    return pd.DataFrame(torch.cat(parts).softmax(dim=1).numpy(), columns=classes)


if __name__ == "__main__":
    logging.set_verbosity_error()  # it would report that the output layer is new
    logging.disable_progress_bar()
    train_path, test_path, out_path, seed = sys.argv[1:]
    train = pd.read_csv(train_path, dtype=str, keep_default_na=False)
    test = pd.read_csv(test_path, dtype=str, keep_default_na=False)
    texts = train.iloc[:, 0].tolist()
    probabilities = fine_tune(texts, train.iloc[:, -1], test.iloc[:, 0].tolist(), int(seed))
    probabilities.to_csv(out_path, index=False)
