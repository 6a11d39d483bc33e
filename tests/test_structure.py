"""Imports run one way, and no module reaches into another's private members."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "src" / "learning_capacity"
# From the top down, as in docs/explanation/architecture.md.
LAYERS = [
    *(
        "__main__",
        "__init__",
        "cli",
        "advisor",
        "report",
        "labelling",
        "workflow",
        "studies",
        "results",
        "plots",
    ),
    *("advice", "scaling", "export", "measure", "estimate", "learners", "protocols", "stats"),
    *("store", "data", "tables"),
    *("tasks", "outcome", "origin"),
    *("progress", "processes", "wording", "settings", "files", "errors"),
]
TREES = {path: ast.parse(path.read_text(encoding="utf-8")) for path in PACKAGE.rglob("*.py")}


def imported_by(path):
    """Wherever the import stands: in a function, or only for the type checker."""
    for node in ast.walk(TREES[path]):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            for alias in node.names:
                options = (base / f"{alias.name}.py", Path(f"{base}.py"), base / "__init__.py")
                yield next(filter(Path.exists, options)), alias.name


def name_of(path):
    return path.relative_to(PACKAGE).as_posix()


def test_no_import_runs_upwards_or_in_a_circle():
    def layer(path):
        return LAYERS.index(path.relative_to(PACKAGE).parts[0].removesuffix(".py"))

    graph = {path: {target for target, _ in imported_by(path)} for path in TREES}
    upwards = [(name_of(a), name_of(b)) for a in graph for b in graph[a] if layer(b) < layer(a)]
    assert upwards == []
    assert len(list(TopologicalSorter(graph).static_order())) == len(TREES)


def defined_in(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(getattr(node, "ctx", None), ast.Store):
            yield getattr(node, "attr", getattr(node, "id", ""))


def test_no_module_reads_the_private_members_of_another():
    private = {
        path: {name for name in defined_in(tree) if name[:1] == "_" and name[:2] != "__"}
        for path, tree in TREES.items()
    }
    of_libraries = {"_fields", "_version"}  # named tuples, and torch's tensors
    ours, found = set().union(*private.values()) - of_libraries, []
    for path, tree in TREES.items():
        names = [node.attr for node in ast.walk(tree) if isinstance(node, ast.Attribute)]
        found += [(name_of(path), name) for name in names if name in ours - private[path]]
        found += [(name_of(path), name) for _, name in imported_by(path) if name in ours]
    assert found == []
