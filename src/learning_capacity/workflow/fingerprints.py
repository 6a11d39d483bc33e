"""Hashes of our own code, so that editing it reruns the steps that use it and no others."""

import ast
import hashlib
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
_CODE = {
    "prepare": ("data/*.py",),
    "aggregate": ("estimate/*.py", "workflow/aggregate_energy.py", "workflow/labels.py"),
    "fit": ("estimate/*.py", "workflow/fit_capacity.py"),
    "draw": ("paper/*.py", "plots/*.py", "dynamics/*.py", "estimate/*.py", "workflow/draw*.py"),
}
_COSTLY_CODE = {
    "sgld": "studies/sgld/run.py",
    "pac_bayes": "studies/pac_bayes/run.py",
    "dynamics": "studies/dynamics/run.py",
}


@cache
def code_hash(step: str) -> str:
    sha = hashlib.sha256()
    if step in _CODE:
        for path in sorted(path for pattern in _CODE[step] for path in PACKAGE.glob(pattern)):
            sha.update(path.read_bytes())
    else:  # hours of work are not thrown away for a comment or a plot
        for _, tree in sorted(_with_own_imports(PACKAGE / _COSTLY_CODE[step]).items()):
            sha.update(ast.dump(tree).encode())
    return sha.hexdigest()[:16]


def _with_own_imports(start: Path) -> dict[Path, ast.Module]:
    """The module and every one of ours that it imports, however indirectly."""
    trees, waiting = {}, [start]
    while waiting:
        path = waiting.pop()
        if path not in trees and path.exists():
            trees[path] = ast.parse(path.read_bytes())
            for node in ast.walk(trees[path]):
                if isinstance(node, ast.ImportFrom) and node.level:
                    home = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
                    waiting += [
                        home.with_suffix(".py"),
                        *(home / f"{a.name}.py" for a in node.names),
                    ]
    return trees
