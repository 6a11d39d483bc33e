"""What a column's name suggests that it holds. The data decides whether that matters."""

import re
from functools import lru_cache

from .cell_text import name_key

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
_CODE_WORD = re.compile(
    r"code|cd|zip|zipcode|postcode|postalcode|plz|fips|region|district|state|county|country|province"
    r"|precinct|category|type|brand|store|shop|branch|department|dept"
)
_AMOUNT_WORD = re.compile(
    r"pct|percent|percentage|share|ratio|count|total|mean|avg|average|median|age|price|amount"
)
_TIME_WORD = re.compile(
    r"(date|datetime|time|timestamp|ts|t|clock|year|quarter|month|week|day|hour|minute|second|sec"
    r"|ms|step|tick|frame|epoch|period|cycle|elapsed|created|datum|zeit|tag|fecha|tiempo|temps)s?"
)
# Beside a time word, these say that it is when the row happened, and not an attribute of it.
_EVENT_WORD = re.compile(
    r"sales?|sold|order|transaction|invoice|event|visit|record(ed)?|obs|observation|measurement"
    r"|at|on|of|in|s|utc|unix|id|key|no|num|number|index|idx|counter"
)


def named_like_id(name: str) -> bool:
    key = name_key(name)
    last_word = re.split(r"[\W_]+", name.casefold())[-1]
    if _ID_WORDS.search(name) or _ROW_NAMES.fullmatch(key):
        return True
    return key.endswith("id") and (
        not _NOT_AN_ID.search(last_word) or bool(_IDS_LIKE_WORDS.search(last_word))
    )


def named_like_person(name: str) -> bool:
    return bool(_PERSON.fullmatch(name_key(name)))


def named_like_category(name: str) -> bool:
    return bool(_CATEGORY.search(name_key(name)))


def named_like_code(name: str) -> bool:
    """Whether numbers under this name are likely to be labels, as postcodes are."""
    words = _words(name)
    is_rate = "per" in words or "of" in words
    return bool(words and _CODE_WORD.fullmatch(words[-1])) and not is_rate


def named_like_amount(name: str) -> bool:
    """Whether the name says that its numbers measure something, as `pctCollege` does."""
    is_measure = "%" in name or any(map(_AMOUNT_WORD.fullmatch, _words(name)))
    return is_measure and not named_like_code(name)


def time_words(name: str) -> list[str]:
    """Return the words of a name that speak of time."""
    return [word for word in _words(name) if _TIME_WORD.fullmatch(word)]


def named_like_row_time(name: str) -> bool:
    """Whether it names the time of the row itself, as `date` does and `hire_date` does not."""
    other_words = [word for word in _words(name) if not _TIME_WORD.fullmatch(word)]
    return bool(time_words(name)) and all(map(_EVENT_WORD.fullmatch, other_words))


@lru_cache(maxsize=2**14)
def _words(name: str) -> list[str]:
    """Split a name such as hire_date, hireDate or HIREDATE."""
    spaced = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    return re.sub(r"(date|time|timestamp|code)\b", r" \1", spaced).split()
