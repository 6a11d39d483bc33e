"""Columns that name a row, or the person or thing that several rows are about."""

import re

import numpy as np
import pandas as pd

from .cell_text import name_key
from .likeness import clear_likeness, label_means, likeness

FEW_IDS = 20  # up to so many values, an id is a category
# Words that end in "id". The short ones count only whole: "aid" also ends "mediaid".
_NOT_AN_ID = re.compile(
    r"(^(a|ma|ra|ar|av|k|l|m|am|sk)|(first|financial|medic|student)a|pa|sa|la|bra|fra"
    r"|(^|max|min|best|high|highest|low|lowest|last|open|opening|winning|avg|mean|final)b"
    r"|flu|qu|(?<!inter)(?<!appro)(?<!arri)(?<!festi)val|sol|ac|gr|hybr|madr|semiar|hum|lip|rap"
    r"|cov|rig|viv|orch|pyram|morb|turb|aph|plasm|dav|cand|cusp|carot|o)id$"
)
_IDS_LIKE_WORDS = re.compile(
    r"(phot|vide|rep|prom|comb|aut|ge|inf|carg|studi|scenari|portfoli|audi|mem|tod|dem|her)oid$"
    r"|(visa|formula|villa|empresa|mapa)id$"
)
_ID_WORDS = re.compile(r"(?i:(^|[\W_])(id|uuid|guid)([\W_]|$))|[a-z](Id|ID)$")
_ROW_NAMES = re.compile(r"unnamed\d+|indexlevel\d+|rownames?|rownumber")
_PERSON = re.compile(
    r"(patient|subject|participant|person|customer|client|user|account|member|student|speaker"
    r"|author|writer|household|family|animal|session)(id|no|nr|num|number|code|name|key)?"
)
_CATEGORY = re.compile(
    r"(city|town|state|county|country|region|district|neighbou?rhood|zip|post(al)?code|category"
    r"|suburb|borough|village|municipality|province|area|zone|sector|industry|department"
    r"|type|class|brand|make|model|job|occupation|title|language|colou?r)(code|name)?$"
)
_FEWEST_HIDDEN_IDS = 10
_MOST_ROWS = 20_000
_MOST_FEATURES = 30


def named_like_id(name: str) -> bool:
    key = name_key(name)
    last_word = re.split(r"[\W_]+", name.casefold())[-1]
    if _ID_WORDS.search(name) or _ROW_NAMES.fullmatch(key):
        return True
    return key.endswith("id") and (
        not _NOT_AN_ID.search(last_word) or bool(_IDS_LIKE_WORDS.search(last_word))
    )


def as_groups(values: pd.Series) -> np.ndarray:
    """Codes from 0. A blank belongs with no other row."""
    coded = pd.factorize(values)[0]
    return pd.factorize(np.where(coded < 0, -1 - np.arange(len(coded)), coded))[0]


def is_repeated_id(name: str, values: pd.Series, target: np.ndarray, others: pd.DataFrame) -> bool:
    """Whether rows with one value are about one thing, which a new row would not be about.

    A category has few values, or only shifts the target. An id has many, and either its name or
    the likeness of its rows shows it. `target` is as `target_columns` gives it.
    """
    sizes = values.value_counts().loc[lambda count: count > 0]
    repeats, is_number = int(sizes.sum() - len(sizes)), values.dtype == float
    if repeats < max(3, 0.005 * len(values)) or (is_number and (sizes.index % 1 != 0).any()):
        return False
    count = sizes.sum() ** 2 / (sizes**2).sum()  # a few common values count as few
    is_person = bool(_PERSON.fullmatch(name_key(name)))
    is_named = is_person or named_like_id(name)
    if is_named and len(sizes) > (FEW_IDS if is_person else _many(len(values), 50)):
        return True
    if count < (5 if is_named else FEW_IDS):
        return False

    rows = _whole_values(values)
    labels = pd.factorize(values.iloc[rows], sort=is_number)[0]
    features = _ranks(others.iloc[rows])
    alike = likeness(target[rows], labels)
    features_alike = likeness(features, labels) if features.size else 0.0
    if is_number and not is_named:  # a quantity's neighbouring values are alike too
        features_alike -= _of_neighbours(features, labels) if features.size else 0.0
        if _of_neighbours(target[rows], labels) > alike / 2 and features_alike < 0.3:
            return False
    if alike > 0.995:  # one target for each
        looks_it = True
    elif _CATEGORY.search(name_key(name)) or count < FEW_IDS:
        looks_it = is_named and features_alike > (0.3 if is_person else 0.7)
    else:
        is_many = count > _many(len(values), 100)
        looks_it = features_alike > 0.3 or (is_many and (alike > 0.5 or sizes.mean() <= 8))
    return looks_it and clear_likeness(target[rows], [labels], 0.2 if is_number else 0.1) > 0


def shows_in(others: pd.DataFrame, values: pd.Series, target: np.ndarray) -> bool:
    """Whether rows with one value have similar features, beyond what a similar target gives."""
    rows = _whole_values(values)
    coded, features = as_groups(values.iloc[rows]), _ranks(others.iloc[rows])
    if not features.size or coded.max() + 1 < _FEWEST_HIDDEN_IDS:
        return False
    by_target = pd.Series(target[rows]).groupby(coded).first().to_numpy().argsort(kind="stable")
    labels = by_target.argsort()[coded]
    return likeness(features, labels) - _of_neighbours(features, labels) > 0.3


def _ranks(table: pd.DataFrame) -> np.ndarray:
    numbers = table.select_dtypes("number").iloc[:, :_MOST_FEATURES]
    return numbers.rank(pct=True).fillna(0.5).to_numpy()


def _many(rows: int, surely: int) -> float:
    return min(max(FEW_IDS, rows**0.5), surely)


def _whole_values(values: pd.Series) -> np.ndarray:
    """The rows of values that repeat; of a large table, those of some such values."""
    coded = as_groups(values)
    order = np.random.RandomState(0).permutation(coded.max() + 1)
    sizes = np.bincount(coded)[order]
    share = min(_MOST_ROWS / len(coded), 1)
    kept = order[sizes > 1]
    return np.flatnonzero(np.isin(coded, kept[: max(int(share * len(kept)), 500)]))


def _of_neighbours(values: np.ndarray, labels: np.ndarray) -> float:
    """The correlation of two rows whose labels follow one another."""
    means = label_means(values - values.mean(0), labels)
    return float((means[1:] * means[:-1]).mean(0).sum() / (values.var(0).sum() or 1))
