"""Counts the terms of a text in any script: words, their stems, and character n-grams."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

_LATIN_WORD = re.compile(r"[0-9a-z_À-ÖØ-öø-ɏḀ-ỿ]{2,}|[0-9!?]|[:;]-?[()]")
# Any other script, and emoji. Many have no spaces, or vowel signs that `\w` does not match.
_OTHER_RUN = re.compile(r"[^\s\x00-ɏḀ-ỿ\u2000-\u206f]+")
_STEM_LETTERS = 4
_LONGEST_PLAIN_WORD = 15  # a longer one is a compound, an address or a sequence
_NGRAM_LENGTHS = (1, 2, 3, 4)
_MOST_CACHED_TEXTS = 2**19


class TermCounts(NamedTuple):
    """An entry for each term of each text: the text's position, the term's hash, and its count."""

    rows: np.ndarray
    terms: np.ndarray
    counts: np.ndarray


def count_terms(texts: pd.Series) -> TermCounts:
    """Count the terms of one or more texts. A process splits each text only once."""
    by_text = [_hashed_counts(text) for text in texts.to_numpy(object, na_value="")]
    lengths = [len(entries) for entries in by_text]
    entries = np.concatenate(by_text)
    return TermCounts(np.repeat(np.arange(len(by_text)), lengths), entries[:, 0], entries[:, 1])


@lru_cache(maxsize=_MOST_CACHED_TEXTS)  # the models of a run all read the same texts
def _hashed_counts(text: str) -> np.ndarray:
    """Return a row for each term: its hash, which is the same in every process, and its count."""
    counts = Counter(terms_of(text))
    hashes = pd.util.hash_array(np.array(list(counts), object), categorize=False)
    return np.column_stack([hashes.astype(np.uint32), np.fromiter(counts.values(), np.uint32)])


def terms_of(text: str) -> Iterator[str]:
    """Yield the terms of a text. A word's first letters are a stem that suits any language."""
    text = text.encode(errors="replace").decode().casefold()  # without lone surrogates
    words = _LATIN_WORD.findall(text)
    yield from words
    yield from [f"{word[:_STEM_LETTERS]}-" for word in words if len(word) >= _STEM_LETTERS]

    long_words = [word for word in words if len(word) > _LONGEST_PLAIN_WORD]
    for run in long_words + _OTHER_RUN.findall(text):
        padded = f" {run} "
        for length in _NGRAM_LENGTHS:
            for start in range(len(padded) - length + 1):
                yield padded[start : start + length]
