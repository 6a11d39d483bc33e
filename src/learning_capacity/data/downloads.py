"""The terms on which a library may fetch a data set."""

import socket
import urllib.request
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPException
from typing import NoReturn
from urllib.error import URLError

from .locations import Unavailable

TIMEOUT_SECONDS = 30
# A transfer that was cut shows as any of these, by where it is noticed.
_FAILURES = (OSError, HTTPException, EOFError, zlib.error, ValueError, RuntimeError)


class _Refuse(urllib.request.BaseHandler):
    def default_open(self, request: urllib.request.Request) -> NoReturn:
        raise URLError("downloads are off")


@contextmanager
def fetching(allowed: bool, remedy: str) -> Iterator[None]:
    """A silent server is given up on, and any failure becomes `Unavailable`.

    Where downloads are not allowed, the library can still read what it has cached.
    """
    before = socket.getdefaulttimeout()
    socket.setdefaulttimeout(TIMEOUT_SECONDS)
    if not allowed:
        urllib.request.install_opener(urllib.request.build_opener(_Refuse))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # one per retry
            yield
    except _FAILURES as error:
        cause = " ".join(str(error).split())[:200]
        reason = f"The download failed ({cause})" if allowed else "Downloads are off"
        raise Unavailable(f"{reason}. {remedy}") from error
    finally:
        socket.setdefaulttimeout(before)
        if not allowed:
            urllib.request.install_opener(None)
