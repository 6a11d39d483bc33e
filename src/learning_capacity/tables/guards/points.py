"""Rows of numbers, categories, texts and vectors as points, between which distances mean much."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..terms import count_terms

VECTOR_WIDTH = 128
_PROJECTED_AT_ONCE = 2**22  # cells
_SAMPLE_ROWS = 1000


def as_points(table: pd.DataFrame) -> np.ndarray:
    """Return a column for each number or category, standardised, and a vector for each text."""
    blocks = [np.zeros((len(table), 0), np.float32)]
    for _, values in table.items():
        if isinstance(values.dtype, pd.StringDtype):
            blocks.append(_text_vectors(values))
            continue
        if isinstance(values.dtype, pd.CategoricalDtype):  # its codes' order may follow the target
            codes = pd.factorize(values, use_na_sentinel=False)[0]
            values = pd.Series(np.random.RandomState(0).permutation(codes.max() + 1)[codes])
        numbers = values.to_numpy(float)
        is_known = np.isfinite(numbers)
        mean = numbers[is_known].sum() / max(is_known.sum(), 1)
        centred = np.where(is_known, numbers - mean, 0)
        # By its usual spread, and with its tails drawn in: outliers would leave the rest as one.
        sample = centred[:: len(centred) // _SAMPLE_ROWS + 1]
        spread = np.ptp(np.percentile(sample, [10, 90])) / 2.5  # about σ, if they are normal
        blocks.append(np.arcsinh(centred / (spread or centred.std() or 1)).astype(np.float32))
    return np.column_stack(blocks)


def parts_of(table: pd.DataFrame, dates: Collection[str]) -> list[np.ndarray]:
    """Return the points of the parts that a duplicate keeps where its other columns differ.

    Those are each text, and the numbers that seldom agree by chance.
    """
    parts = [[name] for name in table.select_dtypes("string")]
    sample = table.iloc[:: len(table) // _SAMPLE_ROWS + 1].select_dtypes("float64")
    is_fine = (sample.nunique() > len(sample) / 8) & ~sample.columns.isin(dates)
    if is_fine.sum() >= 3:
        parts.append(list(sample.columns[is_fine]))
    return [as_points(table[names]) for names in parts if len(names) < table.shape[1]]


def projected(matrix: Any) -> np.ndarray:
    """Return a random projection of a wide array or a sparse matrix, which keeps its distances."""
    rows, width = matrix.shape
    rng = np.random.RandomState(0)
    # Each column is added to one random output, with a random sign.
    signs = rng.choice(np.array([-1, 1], np.float32), width)
    outputs = rng.randint(VECTOR_WIDTH, size=width)
    projection = sparse.csr_array((signs, outputs, np.arange(width + 1)), (width, VECTOR_WIDTH))
    if sparse.issparse(matrix):
        return (matrix @ projection).toarray()
    step = _PROJECTED_AT_ONCE // width + 1
    parts = [
        np.nan_to_num(matrix[start : start + step]) @ projection for start in range(0, rows, step)
    ]
    return np.concatenate(parts)


def _text_vectors(texts: pd.Series) -> np.ndarray:
    """Return the texts' TF-IDF vectors, projected, and each of length 1."""
    rows, terms, _ = count_terms(texts)
    columns = pd.factorize(terms)[0]
    weights = np.log(len(texts) / np.bincount(columns), dtype=np.float32)[columns]
    vectors = projected(sparse.csr_array((weights, (rows, columns)), (len(texts), len(terms) + 1)))
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
