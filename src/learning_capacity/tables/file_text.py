"""The bytes of a text file as text."""

import codecs

import chardet

from ..errors import InputError

# What spreadsheets save today. Given all that it knows, chardet often takes a Western table for a
# DOS, Mac, Baltic or Thai code page, and for Windows-1250, in which £12 is no longer an amount.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig"),
    *("utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256"),
    *("cp932", "cp949", "gb18030", "big5"),
)


def decode(data: bytes, encoding: str | None) -> tuple[str, str]:
    """The text, and the name of its encoding, which is detected unless it is given."""
    if encoding is None:
        found = chardet.detect(data, max_bytes=len(data), include_encodings=_ENCODINGS)
        encoding = found["encoding"] or "utf-8"
    try:
        text = data.decode(encoding)
    except LookupError:
        raise InputError(
            f"There is no text encoding {encoding!r}. Give --encoding a name such as utf-8, "
            "cp1252 or gbk."
        ) from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(
            f"Line {line} is not {encoding} text. If this is a CSV file, name its encoding with "
            "--encoding, or save it as UTF-8."
        ) from None
    name = codecs.lookup(encoding).name.upper().replace("CP125", "Windows-125")
    return text.removeprefix("\ufeff"), "UTF-8" if name in ("ASCII", "UTF-8-SIG") else name
