"""A digest of some source files, and of all the local code that they import."""

import ast
import functools
import json
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ..files import digest
from .syntax import plain_tree

PACKAGE = Path(__file__).resolve().parents[1]
_LIBRARY_FOLDERS = tuple(sysconfig.get_paths()[name] for name in ("stdlib", "purelib", "platlib"))


class Source(NamedTuple):
    """Source files, and the folder that their absolute imports start from."""

    files: tuple[Path, ...]
    root: Path


def is_installed(file: Path | str | None) -> bool:
    return str(file).startswith(_LIBRARY_FOLDERS) or "-packages" in str(file)  # as by pip --user


@functools.cache
def code_of(cls: type) -> str:
    """The digest of the file that defines one of this package's classes."""
    return own_code(f"{cls.__module__.partition('.')[2].replace('.', '/')}.py")


@functools.cache
def own_code(*patterns: str) -> str:
    """The digest of some of this package's files."""
    files = tuple(path for pattern in patterns for path in PACKAGE.glob(pattern))
    return source_digest(Source(files, PACKAGE.parent))[:16]


def source_digest(source: Source) -> str:
    """Comments, layout and the files' location do not count, as they cannot change a result."""
    return digest(sorted(code for code, _ in imported_sources(source).values()))


def imported_sources(source: Source) -> dict[Path, tuple[str, ast.AST]]:
    def is_followed(path: Path) -> bool:
        if source.root == PACKAGE.parent:  # its front door leads to everything
            return path.is_relative_to(PACKAGE) and path != PACKAGE / "__init__.py"
        return not is_installed(path)

    waiting, found = list(source.files), {}
    while waiting:
        if (path := waiting.pop()) not in found:
            _, tree = found[path] = _parsed(path.read_bytes())
            if is_followed(path):
                imported = filter(is_followed, _imported_files(tree, path, source.root))
                # A result can draw itself, which changes none of its numbers.
                drawing = PACKAGE / "plots" if path.parent == PACKAGE / "results" else None
                waiting += [own for own in imported if own.parent != drawing]
    return found


@functools.cache
def _parsed(content: bytes) -> tuple[str, ast.AST]:
    try:
        tree = ast.parse(content)
    except (SyntaxError, ValueError):  # compiled, or broken in a way that importing reports
        return content.hex(), ast.parse("")
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
    return json.dumps(plain_tree(tree)), ast.Module(list(imports), [])


def _imported_files(tree: ast.AST, path: Path, root: Path) -> Iterator[Path]:
    for node in ast.iter_child_nodes(tree):
        assert isinstance(node, ast.Import | ast.ImportFrom)
        level, package = getattr(node, "level", 0), getattr(node, "module", None) or ""
        for start in path.parents[level - 1 : level] if level else [root]:
            for alias in node.names:
                parts = f"{package}.{alias.name}".strip(".").split(".")
                for depth in range(0 if level else 1, len(parts) + 1):
                    base = start.joinpath(*parts[:depth])
                    options = [base / "__init__.py", *([Path(f"{base}.py")] if depth else [])]
                    yield from list(filter(Path.is_file, options))[:1]
