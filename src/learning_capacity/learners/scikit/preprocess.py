"""A table of numbers, categories and text as one dense matrix, learnt from training rows alone."""

import re
from collections import Counter
from functools import lru_cache
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from ...tables.cell_text import name_key


class TableEncoder(TransformerMixin, BaseEstimator):
    """Standardised numbers, and 0/1 columns for blanks, categories and words.

    A `ColumnTransformer` can do the same, but its checks and its string comparisons cost several
    times more than the small models that make up most of a learning curve. The output does not
    depend on the order of the columns or on the names of the categories.
    """

    def __init__(self, max_categories: int = 100, max_words: int = 500) -> None:
        self.max_categories = max_categories
        self.max_words = max_words

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        dtypes = X.dtypes.to_dict()
        names = sorted(dtypes, key=_column_order)
        self.numbers_ = [name for name in names if pd.api.types.is_numeric_dtype(dtypes[name])]
        self._fit_numbers(self._numbers(X))
        self.levels_, self.words_ = {}, {}
        for name in names:
            if isinstance(dtypes[name], pd.CategoricalDtype):
                self.levels_[name] = _common_levels(X[name].array, self.max_categories)
            elif not pd.api.types.is_numeric_dtype(dtypes[name]):
                self.words_[name] = _common_words(_texts(X[name]), self.max_words)
        return self

    def _numbers(self, X: pd.DataFrame) -> np.ndarray:
        if len(self.numbers_) > 10:
            return X[self.numbers_].to_numpy(float, na_value=np.nan)
        columns = [X[name].to_numpy(float, na_value=np.nan) for name in self.numbers_]
        return np.array(columns).reshape(len(columns), len(X)).T  # quicker than selecting a frame

    def _fit_numbers(self, values: np.ndarray) -> None:
        blank = np.isnan(values)
        self.flagged_ = blank.any(axis=0)
        self.mean_ = np.nansum(values, axis=0) / np.maximum((~blank).sum(axis=0), 1)
        centred = np.where(blank, 0.0, values - self.mean_)
        spread = centred.std(axis=0)
        varies = spread > 1e-12 * np.abs(self.mean_)
        self.gain_ = np.divide(1.0, spread, out=np.zeros_like(spread), where=varies)
        # One held-out row far outside a small training set would otherwise decide the mean loss.
        self.low_ = centred.min(axis=0) * self.gain_ - 3
        self.high_ = centred.max(axis=0) * self.gain_ + 3

    def transform(self, X: pd.DataFrame) -> np.ndarray:
        values = self._numbers(X)
        blank = np.isnan(values)
        scaled = np.where(blank, 0.0, values - self.mean_) * self.gain_
        blocks = [np.clip(scaled, self.low_, self.high_), blank[:, self.flagged_]]
        blocks += [_one_hot(X[name].array, *levels) for name, levels in self.levels_.items()]
        blocks += [_has_words(_texts(X[name]), kept) for name, kept in self.words_.items()]
        matrix = np.hstack(blocks, dtype=float)
        return matrix if matrix.shape[1] else np.zeros((len(X), 1))


def encoder_for(table: pd.DataFrame) -> TableEncoder:
    """Wide tables share out the columns for words, so that the dense matrix stays in memory."""
    texts = sum(isinstance(dtype, pd.StringDtype) for dtype in table.dtypes)
    return TableEncoder(max_words=max(50, 500 // max(texts, 1)))


@lru_cache(maxsize=2**14)
def _column_order(name: Any) -> tuple[str, str]:
    return name_key(str(name)), str(name)


def _common_levels(column: pd.Categorical, most: int) -> tuple[pd.Index, np.ndarray]:
    """The categories, and the codes (-1 for blank) of the commonest that occur twice or more."""
    codes, first_row, counts = np.unique(column.codes, return_index=True, return_counts=True)
    order = np.lexsort((first_row, -counts))[:most]
    return column.categories, codes[order[counts[order] > 1]]


def _one_hot(column: pd.Categorical, categories: pd.Index, kept: np.ndarray) -> np.ndarray:
    codes = column.codes
    if column.categories is not categories and not column.categories.equals(categories):
        recoded = categories.get_indexer(column.categories)
        codes = np.append(np.where(recoded < 0, -2, recoded), -1)[codes]  # -2: never seen
    return codes[:, None] == kept


def _common_words(texts: np.ndarray, most: int) -> dict[str, int]:
    """The column of each word that occurs in 3 rows or more, as `CountVectorizer` chooses them."""
    rows = Counter(word for text in texts for word in set(_words(text)))
    words = sorted(word for word, count in rows.items() if count >= 3)
    kept = np.argsort([-rows[word] for word in words])[:most]
    return {words[index]: column for column, index in enumerate(sorted(kept))}


def _has_words(texts: np.ndarray, column_of: dict[str, int]) -> np.ndarray:
    found = [(row, w) for row, text in enumerate(texts) for w in _words(text) if w in column_of]
    matrix = np.zeros((len(texts), len(column_of)), dtype=bool)
    matrix[[row for row, _ in found], [column_of[word] for _, word in found]] = True
    return matrix


def _texts(column: pd.Series) -> np.ndarray:
    return column.to_numpy(object, na_value="")


@lru_cache(maxsize=2**17)  # every model of a run reads the same held-out texts
def _words(text: str) -> tuple[str, ...]:
    """Words, or single characters in the scripts that put no spaces between words."""
    return tuple(re.findall(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]{2,}", text.casefold()))
