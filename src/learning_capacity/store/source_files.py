"""A hash of a user's source files, and of all the local code that they import."""

import ast
import functools
import json
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ..files import digest
from .syntax import plain_tree

_LIBRARY_FOLDERS = tuple(sysconfig.get_paths()[name] for name in ("stdlib", "purelib", "platlib"))
_Import = ast.Import | ast.ImportFrom


class Source(NamedTuple):
    """Source files, and the folder that their absolute imports start from."""

    files: tuple[Path, ...]
    root: Path


class _ParsedFile(NamedTuple):
    code: str  # without comments, docstrings or layout
    imports: list[_Import]


def is_installed(file: Path | str | None) -> bool:
    """Whether a file belongs to Python or to an installed library."""
    in_user_site = "-packages" in str(file)  # as after pip install --user
    return str(file).startswith(_LIBRARY_FOLDERS) or in_user_site


def single_file_digest(path: Path) -> str:
    """Return a hash of one file's code, in which comments and layout do not count."""
    return digest(_parse(path.read_bytes()).code)


def source_digest(source: Source) -> str:
    """Return a hash of the files' code and of the local files that they import.

    Comments, layout and the files' location do not count, as they cannot change a result.
    """
    code_by_path: dict[Path, str] = {}
    waiting = list(source.files)
    while waiting:
        path = waiting.pop()
        if path in code_by_path:
            continue
        parsed = _parse(path.read_bytes())
        code_by_path[path] = parsed.code
        if is_installed(path):
            continue
        for statement in parsed.imports:
            imported = _imported_files(statement, path, source.root)
            waiting += [file for file in imported if not is_installed(file)]
    return digest(sorted(code_by_path.values()))


@functools.cache
def _parse(content: bytes) -> _ParsedFile:
    try:
        tree = ast.parse(content)
    except (SyntaxError, ValueError):  # compiled, or broken in a way that importing reports
        return _ParsedFile(content.hex(), [])
    imports = [node for node in ast.walk(tree) if isinstance(node, _Import)]
    return _ParsedFile(json.dumps(plain_tree(tree)), imports)


def _imported_files(statement: _Import, importer: Path, root: Path) -> Iterator[Path]:
    """Yield the files that an import runs: each package on the way, and the module."""
    leading_dots = getattr(statement, "level", 0)
    package = getattr(statement, "module", None) or ""
    if leading_dots > len(importer.parents):
        return
    start = importer.parents[leading_dots - 1] if leading_dots else root
    if leading_dots and (start / "__init__.py").is_file():
        yield start / "__init__.py"
    for alias in statement.names:
        stem = start
        for name in f"{package}.{alias.name}".strip(".").split("."):
            stem = stem / name
            if (stem / "__init__.py").is_file():
                yield stem / "__init__.py"
            elif Path(f"{stem}.py").is_file():
                yield Path(f"{stem}.py")
