"""Encodes a table of numbers, categories and text as a matrix, learnt from training rows alone."""

from functools import lru_cache
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin

from ...tables.cell_text import name_key
from ...tables.terms import count_terms

# A text or a vector has about this norm. At a norm of 1, the usual penalties would stifle it.
_VECTOR_NORM = 5.0
_CLIP_DEVIATIONS = 3
_SPARSE_WORDS = 30_000
_DENSE_WORDS = 512
_FEWEST_WORDS = 50
_FEW_COLUMNS = 10
_UNSEEN_CODE = -2  # pandas uses -1 for a blank
# A dense matrix with more cells than this is float32, which halves its memory.
_MOST_DOUBLE_CELLS = 2**23


class TableEncoder(TransformerMixin, BaseEstimator):
    """Standardised numbers, 0/1 columns for blanks and categories, and TF-IDF for texts.

    Columns of float32 are the parts of a vector, such as pixels, and are scaled together. The
    output does not depend on the order of the columns or on the names of the categories.

    A `ColumnTransformer` can do the same, but its checks and its string comparisons cost several
    times more than the small models that make up most of a learning curve.

    The store's keys hold the name of this class and its parameters.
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
                self.vectorizers_[name] = _TfIdf(X[name], self.max_words)

        self.width_ = len(self.numbers_) + int(self.has_blanks_.sum())
        self.width_ += sum(len(kept_codes) for _, kept_codes in self.levels_.values())
        self.dtype_ = np.float32 if len(X) * self.width_ > _MOST_DOUBLE_CELLS else np.float64
        return self

    def _number_matrix(self, X: pd.DataFrame) -> np.ndarray:
        """Return a copy of the numbers, which the caller may change in place."""
        if len(self.numbers_) > _FEW_COLUMNS:
            return X[self.numbers_].to_numpy(float, copy=True, na_value=np.nan)
        # For a few columns, this is quicker than selecting a frame.
        columns = [X[name].to_numpy(float, na_value=np.nan) for name in self.numbers_]
        return np.array(columns).reshape(len(columns), len(X)).T

    def _fit_numbers(self, values: np.ndarray) -> None:
        """Learn each column's mean, scale and range, and whether it has blanks."""
        is_blank = np.isnan(values)
        self.has_blanks_ = is_blank.any(axis=0)
        values[is_blank] = 0
        self.mean_ = values.sum(axis=0) / np.maximum(len(values) - is_blank.sum(axis=0), 1)
        centred = np.subtract(values, self.mean_, out=values, where=~is_blank)
        deviation = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(centred))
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
        text_blocks = [tf_idf.transform(X[name]) for name, tf_idf in self.vectorizers_.items()]
        text_width = sum(block.shape[1] for block in text_blocks)
        if self.sparse and text_width:
            other_columns = sparse.csr_matrix(self._dense_matrix(X, self.width_))
            return sparse.hstack([other_columns, *text_blocks], format="csr")
        # Estimators refuse a matrix without columns.
        matrix = self._dense_matrix(X, max(self.width_ + text_width, 1))
        if text_width:
            words = sparse.hstack(text_blocks, format="coo")
            matrix[words.row, self.width_ + words.col] = words.data
        return matrix

    def _dense_matrix(self, X: pd.DataFrame, width: int) -> np.ndarray:
        """Return a matrix whose first columns hold the numbers, their blanks and the categories."""
        matrix = np.zeros((len(X), width), self.dtype_)
        values = self._number_matrix(X)
        is_blank = np.isnan(values)
        values -= self.mean_
        values[is_blank] = 0
        values *= self.scale_
        start = len(self.numbers_)
        matrix[:, :start] = np.clip(values, self.low_, self.high_, out=values)
        flags = is_blank[:, self.has_blanks_]
        matrix[:, start : start + flags.shape[1]] = flags
        start += flags.shape[1]
        for name, (categories, kept_codes) in self.levels_.items():
            positions = _positions(X[name].array, categories, kept_codes)
            rows = np.flatnonzero(positions >= 0)
            matrix[rows, start + positions[rows]] = 1
            start += len(kept_codes)
        return matrix


class _TfIdf:
    """The weights of scikit-learn's `TfidfVectorizer(min_df=2, sublinear_tf=True)`.

    That would split every text again for every model. This takes each text's counts from a cache,
    and learns the vocabulary and the weights from its own training texts alone.
    """

    def __init__(self, texts: pd.Series, max_terms: int) -> None:
        _, terms, counts = count_terms(texts)
        codes, distinct = pd.factorize(terms)
        text_counts = np.bincount(codes)
        totals = np.bincount(codes, counts)
        repeated = np.flatnonzero(text_counts > 1)
        kept = repeated[np.lexsort((distinct[repeated], -totals[repeated]))[:max_terms]]
        self.terms = pd.Index(distinct[kept])
        self.idf = 1 + np.log((1 + len(texts)) / (1 + text_counts[kept]))

    def transform(self, texts: pd.Series) -> sparse.csr_matrix:
        rows, terms, counts = count_terms(texts)
        columns = self.terms.get_indexer(terms)
        is_known = columns >= 0
        rows = rows[is_known]
        columns = columns[is_known]
        weights = (1 + np.log(counts[is_known])) * self.idf[columns]
        weights *= _VECTOR_NORM / np.sqrt(np.bincount(rows, weights**2))[rows]
        row_starts = np.searchsorted(rows, np.arange(len(texts) + 1))
        return sparse.csr_matrix((weights, columns, row_starts), (len(texts), len(self.terms)))


def encoder_for(table: pd.DataFrame, takes_sparse: bool = False) -> TableEncoder:
    """Return an encoder for this table, and for a model that `takes_sparse` input or does not."""
    text_count = sum(isinstance(dtype, pd.StringDtype) for dtype in table.dtypes)
    if not text_count:
        return TableEncoder()
    if takes_sparse:
        return TableEncoder(max_words=_SPARSE_WORDS, sparse=True)
    # The columns of text share the words, so that the dense matrix stays in memory.
    return TableEncoder(max_words=max(_FEWEST_WORDS, _DENSE_WORDS // text_count))


@lru_cache(maxsize=2**14)
def _column_order(name: Any) -> tuple[str, str]:
    """A sort key that a change of letter case or punctuation hardly moves."""
    return name_key(str(name)), str(name)


def _common_levels(column: pd.Categorical, limit: int) -> tuple[pd.Index, np.ndarray]:
    """Return the categories, and the codes of the commonest that occur twice or more.

    A blank counts as a category, with the code -1. Ties go to the one that appears first.
    """
    first_seen, codes = pd.factorize(column.codes)
    counts = np.bincount(first_seen)
    commonest = np.argsort(-counts, kind="stable")[:limit]
    return column.categories, codes[commonest[counts[commonest] > 1]]


def _positions(column: pd.Categorical, categories: pd.Index, kept_codes: np.ndarray) -> np.ndarray:
    """Return each row's position among the kept codes of the training `categories`, or -1."""
    codes = column.codes
    if column.categories is not categories and not column.categories.equals(categories):
        training_codes = categories.get_indexer(column.categories)
        training_codes = np.where(training_codes < 0, _UNSEEN_CODE, training_codes)
        codes = np.append(training_codes, -1)[codes]  # a blank's -1 finds the appended -1
    position_of_code = np.full(len(categories) + 2, -1)  # the negative codes index the last two
    position_of_code[kept_codes] = np.arange(len(kept_codes))
    return position_of_code[codes]
