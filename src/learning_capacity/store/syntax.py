"""Python code as plain data, the same under every version of Python, without comments or layout."""

import __future__

import ast
import functools
import linecache
import warnings
from collections.abc import Iterator
from types import CodeType
from typing import Any

_FUNCTION_NODES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_IGNORED_FIELDS = ("ctx", "kind", "type_comment")


def plain_tree(node: Any) -> Any:
    """Return a syntax tree as nested lists and dicts, without its docstrings."""
    if isinstance(node, list):
        statements = node[1:] if node and _is_docstring(node[0]) else node
        return [plain_tree(statement) for statement in statements]
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):  # some versions put empty strings into an f-string
        parts = [part for part in node.values if getattr(part, "value", None) != ""]
        return ["f", plain_tree(parts)]
    if not isinstance(node, ast.AST):
        return node
    # Empty fields are left out, since later versions of Python add some.
    filled_fields = {
        name: plain_tree(value)
        for name, value in ast.iter_fields(node)
        if name not in _IGNORED_FIELDS and value not in (None, [])
    }
    return [type(node).__name__, filled_fields]


def source_tree(code: CodeType) -> Any:
    """Return a function's arguments and body as plain data.

    Return None if there is no source, or if it was edited after the function was compiled.
    """
    statement = _top_level_statement(code)
    if statement is None:
        return None
    definitions = [node for node in ast.walk(statement) if _defines(node, code)]
    if not definitions:
        return None
    innermost: Any = definitions[-1]
    arguments = [node.arg for node in ast.walk(innermost.args) if isinstance(node, ast.arg)]
    return [arguments, plain_tree(innermost.body)]


def with_inner_code(code: CodeType) -> Iterator[CodeType]:
    """Yield a code object, and those of all functions and comprehensions inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from with_inner_code(constant)


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _top_level_statement(code: CodeType) -> ast.stmt | None:
    """Return the statement of the source file that compiles to this code, if there is one."""
    module = _parse("".join(linecache.getlines(code.co_filename)))
    if module is None:
        return None
    flags = code.co_flags & __future__.annotations.compiler_flag
    for statement in module.body:
        if (statement.end_lineno or 0) >= code.co_firstlineno:
            # A notebook compiles each statement alone, which can give other bytecode.
            matches = code in _compile(module, flags) or code in _compile(statement, flags)
            return statement if matches else None
    return None


def _defines(node: ast.AST, code: CodeType) -> bool:
    """Whether this node is the definition that the code was compiled from."""
    if not isinstance(node, _FUNCTION_NODES):
        return False
    if isinstance(node, ast.Lambda):
        return code.co_name == "<lambda>" and _is_lambda_of(node, code)
    first_line = min(part.lineno for part in [node, *node.decorator_list])
    return node.name == code.co_name and first_line == code.co_firstlineno


def _is_lambda_of(node: ast.Lambda, code: CodeType) -> bool:
    """Several lambdas may share a line, so see whether the instructions lie in this one's body."""
    if node.lineno != code.co_firstlineno:
        return False
    body_start = (node.body.lineno, node.body.col_offset)
    body_end = (node.body.end_lineno, node.body.end_col_offset)
    spans = [
        ((line, column), (end_line, end_column))
        for line, end_line, column, end_column in code.co_positions()
        if end_column and (line, column) != (node.lineno, node.col_offset)
    ]
    return bool(spans) and all(body_start <= start and end <= body_end for start, end in spans)


@functools.lru_cache(maxsize=64)
def _parse(source: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError):
        return None


@functools.lru_cache(maxsize=256)
def _compile(tree: ast.Module | ast.stmt, flags: int) -> list[CodeType]:
    """Return every code object that a module or a statement compiles to."""
    module = tree if isinstance(tree, ast.Module) else ast.Module([tree], [])
    try:
        with warnings.catch_warnings(action="ignore"):
            return list(with_inner_code(compile(module, "", "exec", flags, dont_inherit=True)))
    except SyntaxError:
        return []
