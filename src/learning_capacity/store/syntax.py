"""Python code as plain data, the same under every version of Python, without comments or layout."""

import __future__

import ast
import functools
import linecache
import warnings
from collections.abc import Iterator
from types import CodeType
from typing import Any

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_IGNORED_FIELDS = ("ctx", "kind", "type_comment")


def plain_tree(node: Any) -> Any:
    """Empty fields are left out, since later versions add some."""
    if isinstance(node, list):
        return [plain_tree(item) for item in node if not _says_nothing(item, node)]
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):
        return ["f", plain_tree([v for v in node.values if getattr(v, "value", None) != ""])]
    if not isinstance(node, ast.AST):
        return node
    filled = {
        name: plain_tree(value)
        for name, value in ast.iter_fields(node)
        if name not in _IGNORED_FIELDS and value not in (None, [])
    }
    return [type(node).__name__, filled]


def _says_nothing(statement: Any, body: list[Any]) -> bool:
    """A docstring."""
    is_bare = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_bare and statement is body[0]


def source_tree(code: CodeType) -> Any:
    """The body of a function, or None unless the source at hand is what it was compiled from."""
    text = "".join(linecache.getlines(code.co_filename))
    if (tree := _parsed(text)) is None:
        return None
    statement = next((s for s in tree.body if (s.end_lineno or 0) >= code.co_firstlineno), None)
    flags = code.co_flags & __future__.annotations.compiler_flag
    # A notebook compiles each statement alone, which can give other bytecode.
    if not statement or not any(code in _compiled(unit, flags) for unit in (tree, statement)):
        return None
    around = [node for node in ast.walk(statement) if _defines(node, code)]
    if not around:
        return None
    innermost: Any = around[-1]
    arguments = [node.arg for node in ast.walk(innermost.args) if isinstance(node, ast.arg)]
    return [arguments, plain_tree(innermost.body)]


def _defines(node: ast.AST, code: CodeType) -> bool:
    if not isinstance(node, _FUNCTIONS) or getattr(node, "name", "<lambda>") != code.co_name:
        return False
    if not isinstance(node, ast.Lambda):
        return min(n.lineno for n in [node, *node.decorator_list]) == code.co_firstlineno
    # Several lambdas may share a line, so look at where the instructions come from.
    body = node.body
    start, end = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
    spans = [
        ((line, column), (last, stop))
        for line, last, column, stop in code.co_positions()
        if stop and (line, column) != (node.lineno, node.col_offset)
    ]
    inside = all(start <= first and last <= end for first, last in spans)
    return node.lineno == code.co_firstlineno and bool(spans) and inside


def with_inner_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from with_inner_code(constant)


@functools.lru_cache(maxsize=64)
def _parsed(text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError):
        return None


@functools.lru_cache(maxsize=256)
def _compiled(unit: ast.Module | ast.stmt, flags: int) -> list[CodeType]:
    module = unit if isinstance(unit, ast.Module) else ast.Module([unit], [])
    try:
        with warnings.catch_warnings(action="ignore"):
            return list(with_inner_code(compile(module, "", "exec", flags, dont_inherit=True)))
    except SyntaxError:
        return []
