"""Encodes a table of numbers, categories and text as a matrix, learnt from training rows alone."""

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

# A text or a vector has about this norm. At a norm of 1, the usual penalties would stifle it.
_VECTOR_NORM = 5.0
_CLIP_DEVIATIONS = 3
_SPARSE_WORDS = 20_000
_DENSE_WORDS = 500
_FEWEST_WORDS = 50
_FEW_COLUMNS = 10
_STEM_LETTERS = 4
_UNSEEN_CODE = -2  # pandas uses -1 for a blank
_CJK = r"\u3040-\u9fff"
_WORD = re.compile(rf"[{_CJK}]|[^\W{_CJK}]{{2,}}")


class TableEncoder(TransformerMixin, BaseEstimator):
    """Standardised numbers, 0/1 columns for blanks and categories, and TF-IDF for texts.

    Columns of float32 are the parts of a vector, such as pixels, and are scaled together. The
    output does not depend on the order of the columns or on the names of the categories.

    A `ColumnTransformer` can do the same, but its checks and its string comparisons cost several
    times more than the small models that make up most of a learning curve.

    The store's keys hold the name of this class and its parameters.
    """

    def __init__(
        self, max_categories: int = 100, max_words: int = _DENSE_WORDS, sparse: bool = False
    ) -> None:
        self.max_categories = max_categories
        self.max_words = max_words
        self.sparse = sparse

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        dtypes = X.dtypes.to_dict()
        names = sorted(dtypes, key=_column_order)
        self.numbers_ = [name for name in names if pd.api.types.is_numeric_dtype(dtypes[name])]
        self._fit_numbers(self._number_matrix(X))
        is_in_vector = np.array([dtypes[name] == np.float32 for name in self.numbers_])
        if is_in_vector.any():
            self._scale_together(is_in_vector)

        self.levels_ = {}
        self.vectorizers_ = {}
        for name in names:
            if isinstance(dtypes[name], pd.CategoricalDtype):
                self.levels_[name] = _common_levels(X[name].array, self.max_categories)
            elif not pd.api.types.is_numeric_dtype(dtypes[name]):
                vectorizer = TfidfVectorizer(
                    analyzer=_words, min_df=2, max_features=self.max_words, sublinear_tf=True
                )
                with suppress(ValueError):  # no word occurs twice
                    self.vectorizers_[name] = vectorizer.fit(_texts(X[name]))
        return self

    def _number_matrix(self, X: pd.DataFrame) -> np.ndarray:
        if len(self.numbers_) > _FEW_COLUMNS:
            return X[self.numbers_].to_numpy(float, na_value=np.nan)
        # For a few columns, this is quicker than selecting a frame.
        columns = [X[name].to_numpy(float, na_value=np.nan) for name in self.numbers_]
        return np.array(columns).reshape(len(columns), len(X)).T

    def _fit_numbers(self, values: np.ndarray) -> None:
        """Learn each column's mean, scale and range, and whether it has blanks."""
        is_blank = np.isnan(values)
        self.has_blanks_ = is_blank.any(axis=0)
        self.mean_ = np.nansum(values, axis=0) / np.maximum((~is_blank).sum(axis=0), 1)
        centred = np.where(is_blank, 0.0, values - self.mean_)
        deviation = centred.std(axis=0)
        varies = deviation > 1e-12 * np.abs(self.mean_)  # by more than rounding
        self.scale_ = np.divide(1.0, deviation, out=np.zeros_like(deviation), where=varies)
        # One held-out row far outside a small training set would otherwise decide the mean loss.
        self.low_ = centred.min(axis=0) * self.scale_ - _CLIP_DEVIATIONS
        self.high_ = centred.max(axis=0) * self.scale_ + _CLIP_DEVIATIONS

    def _scale_together(self, is_in_vector: np.ndarray) -> None:
        """Give the parts of a vector one scale, which sets its typical norm, and no clipping."""
        scales = self.scale_[is_in_vector]
        deviations = np.divide(1, scales, out=np.zeros_like(scales), where=scales > 0)
        self.scale_[is_in_vector] = _VECTOR_NORM / (np.linalg.norm(deviations) or 1)
        self.low_[is_in_vector] = -np.inf
        self.high_[is_in_vector] = np.inf

    def transform(self, X: pd.DataFrame) -> Any:
        values = self._number_matrix(X)
        is_blank = np.isnan(values)
        scaled = np.where(is_blank, 0.0, values - self.mean_) * self.scale_
        blocks = [np.clip(scaled, self.low_, self.high_), is_blank[:, self.has_blanks_]]
        for name, (categories, kept_codes) in self.levels_.items():
            blocks.append(_one_hot(X[name].array, categories, kept_codes))
        text_blocks = [
            _VECTOR_NORM * vectorizer.transform(_texts(X[name]))
            for name, vectorizer in self.vectorizers_.items()
        ]

        if self.sparse and text_blocks:
            other_columns = sparse.csr_matrix(np.hstack(blocks, dtype=float))
            return sparse.hstack([other_columns, *text_blocks], format="csr")
        blocks += [block.toarray() for block in text_blocks]
        matrix = np.hstack(blocks, dtype=float)
        if matrix.shape[1] == 0:  # estimators refuse a matrix without columns
            return np.zeros((len(X), 1))
        return matrix


def encoder_for(table: pd.DataFrame, takes_sparse: bool = False) -> TableEncoder:
    """Return an encoder for this table, and for a model that `takes_sparse` input or does not."""
    text_count = sum(isinstance(dtype, pd.StringDtype) for dtype in table.dtypes)
    if text_count and takes_sparse:
        return TableEncoder(max_words=_SPARSE_WORDS, sparse=True)
    # The columns of text share the words, so that the dense matrix stays in memory.
    return TableEncoder(max_words=max(_FEWEST_WORDS, _DENSE_WORDS // max(text_count, 1)))


@lru_cache(maxsize=2**14)
def _column_order(name: Any) -> tuple[str, str]:
    """A sort key that a change of letter case or punctuation hardly moves."""
    return name_key(str(name)), str(name)


def _common_levels(column: pd.Categorical, limit: int) -> tuple[pd.Index, np.ndarray]:
    """Return the categories, and the codes of the commonest that occur twice or more.

    A blank counts as a category, with the code -1. Ties go to the one that appears first.
    """
    codes, first_rows, counts = np.unique(column.codes, return_index=True, return_counts=True)
    commonest = np.lexsort((first_rows, -counts))[:limit]
    return column.categories, codes[commonest[counts[commonest] > 1]]


def _one_hot(column: pd.Categorical, categories: pd.Index, kept_codes: np.ndarray) -> np.ndarray:
    """Return a 0/1 column for each kept code. The codes refer to the training `categories`."""
    codes = column.codes
    if column.categories is not categories and not column.categories.equals(categories):
        training_codes = categories.get_indexer(column.categories)
        training_codes = np.where(training_codes < 0, _UNSEEN_CODE, training_codes)
        codes = np.append(training_codes, -1)[codes]  # a blank's -1 finds the appended -1
    return codes[:, None] == kept_codes


def _texts(column: pd.Series) -> np.ndarray:
    return column.to_numpy(object, na_value="")


@lru_cache(maxsize=2**17)  # every model of a run reads the same held-out texts
def _words(text: str) -> tuple[str, ...]:
    """Split a text into words, or into characters in the scripts that put no spaces between words.

    A word's first four letters count too, as a stem that needs no knowledge of the language.
    """
    words = _WORD.findall(text.casefold())
    stems = [f"{word[:_STEM_LETTERS]}-" for word in words if len(word) >= _STEM_LETTERS]
    return (*words, *stems)
