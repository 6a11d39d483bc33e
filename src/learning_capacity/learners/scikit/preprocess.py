"""A table of numbers, categories and text as one matrix, learnt from training rows alone."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_extraction.text import TfidfVectorizer

from ...tables.cell_text import name_key

# A text or a vector has about this length. At a length of 1, the usual penalties would stifle it.
_LENGTH = 5.0
_SPARSE_WORDS = 20_000


class TableEncoder(TransformerMixin, BaseEstimator):
    """Standardised numbers, 0/1 columns for blanks and categories, and TF-IDF for texts.

    Columns of float32 are the parts of a vector, such as pixels, and are scaled together.

    A `ColumnTransformer` can do the same, but its checks and its string comparisons cost several
    times more than the small models that make up most of a learning curve. The output does not
    depend on the order of the columns or on the names of the categories.
    """

    def __init__(
        self, max_categories: int = 100, max_words: int = 500, sparse: bool = False
    ) -> None:
        self.max_categories = max_categories
        self.max_words = max_words
        self.sparse = sparse

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        dtypes = X.dtypes.to_dict()
        names = sorted(dtypes, key=_column_order)
        self.numbers_ = [name for name in names if pd.api.types.is_numeric_dtype(dtypes[name])]
        self._fit_numbers(self._numbers(X))
        if (in_vector := np.array([dtypes[name] == np.float32 for name in self.numbers_])).any():
            spreads = np.divide(1, self.gain_, 0 * self.gain_, where=self.gain_ > 0)[in_vector]
            self.gain_[in_vector] = _LENGTH / (np.linalg.norm(spreads) or 1)
            self.low_[in_vector], self.high_[in_vector] = -np.inf, np.inf
        self.levels_, self.words_ = {}, {}
        for name in names:
            if isinstance(dtypes[name], pd.CategoricalDtype):
                self.levels_[name] = _common_levels(X[name].array, self.max_categories)
            elif not pd.api.types.is_numeric_dtype(dtypes[name]):
                words = TfidfVectorizer(
                    analyzer=_words, min_df=2, max_features=self.max_words, sublinear_tf=True
                )
                with suppress(ValueError):  # no word occurs twice
                    self.words_[name] = words.fit(_texts(X[name]))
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

    def transform(self, X: pd.DataFrame) -> Any:
        values = self._numbers(X)
        blank = np.isnan(values)
        scaled = np.where(blank, 0.0, values - self.mean_) * self.gain_
        blocks = [np.clip(scaled, self.low_, self.high_), blank[:, self.flagged_]]
        blocks += [_one_hot(X[name].array, *levels) for name, levels in self.levels_.items()]
        texts = [_LENGTH * own.transform(_texts(X[name])) for name, own in self.words_.items()]
        if self.sparse and texts:
            return sparse.hstack([sparse.csr_matrix(np.hstack(blocks, dtype=float)), *texts], "csr")
        matrix = np.hstack([*blocks, *(own.toarray() for own in texts)], dtype=float)
        return matrix if matrix.shape[1] else np.zeros((len(X), 1))


def encoder_for(table: pd.DataFrame, takes_sparse: bool = False) -> TableEncoder:
    """Wide tables share out the columns for words, so that the dense matrix stays in memory."""
    texts = sum(isinstance(dtype, pd.StringDtype) for dtype in table.dtypes)
    if texts and takes_sparse:
        return TableEncoder(max_words=_SPARSE_WORDS, sparse=True)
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


def _texts(column: pd.Series) -> np.ndarray:
    return column.to_numpy(object, na_value="")


@lru_cache(maxsize=2**17)  # every model of a run reads the same held-out texts
def _words(text: str) -> tuple[str, ...]:
    """Words, or single characters in the scripts that put no spaces between words.

    A word's first four letters count too, as a stem that needs no knowledge of the language.
    """
    words = re.findall(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]{2,}", text.casefold())
    return (*words, *(f"{word[:4]}-" for word in words if len(word) > 3))
