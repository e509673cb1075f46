"""The rules of docs/architecture.md that import-linter cannot hold."""

import ast
import inspect
import sys
import textwrap
from collections import Counter
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path

from gdviz.problems.objective import Objective

ROOT = Path(__file__).parents[1]
TREES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): ast.parse(path.read_bytes())
    for path in (ROOT / "gdviz").rglob("*.py")
}


def imported(name, tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), name.rpartition(".")[0])
            for alias in node.names:
                submodule = f"{module}.{alias.name}"
                yield submodule if submodule in TREES else module


def subclasses(kind):
    return {kind.__name__}.union(*map(subclasses, kind.__subclasses__()))


def test_no_two_files_import_each_other():
    imports = {name: set(imported(name, tree)) for name, tree in TREES.items()}
    assert [(a, b) for a in imports for b in imports[a] if a < b and a in imports.get(b, ())] == []


def test_no_folder_has_more_than_16_files():
    counts = Counter(path.parent for folder in ("gdviz", "tests") for path in (ROOT / folder).rglob("*.py"))
    assert {folder: count for folder, count in counts.items() if count > 16} == {}


def test_only_problems_asks_what_class_an_objective_is():
    import_module("gdviz.problems.kinds")
    classes = subclasses(Objective)
    assert {"Fit", "LeastSquares", "FormulaObjective"} <= classes
    asking = [
        name
        for name, tree in TREES.items()
        if not name.startswith("gdviz.problems")
        for node in ast.walk(tree)
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("isinstance", "issubclass")
        if classes & {getattr(part, "id", None) for part in ast.walk(node.args[1])}
    ]
    assert asking == []


def test_the_recorder_needs_only_the_standard_library_and_torch():
    inside = {name: tree for name, tree in TREES.items() if name.startswith("gdviz.recording.recorder")}
    nodes = [node for tree in inside.values() for node in ast.walk(tree)]
    absolute = [node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    absolute += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    assert {name.partition(".")[0] for name in absolute} - sys.stdlib_module_names == {"torch"}
    reached = {each for name, tree in inside.items() for each in imported(name, tree) if each.startswith("gdviz")}
    assert reached <= set(inside)


def attributes(tree):
    return [node for node in ast.walk(tree) if isinstance(node, ast.Attribute)]


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def test_only_one_function_expands_a_tilde():
    users = [name for name, tree in TREES.items() for node in attributes(tree) if node.attr == "expanduser"]
    assert users == ["gdviz.core.files"]


def test_the_window_uses_no_clock_that_ticks_every_16_ms_on_windows():
    coarse = {"monotonic", "monotonic_ns", "process_time", "thread_time", "time", "time_ns"}
    window = {name: tree for name, tree in TREES.items() if name.startswith(("gdviz.ui", "gdviz.views"))}
    for name, tree in window.items():
        used = {node.attr for node in attributes(tree) if getattr(node.value, "id", "") == "time"}
        imports = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) and node.module == "time"]
        assert not coarse & (used | {alias.name for node in imports for alias in node.names}), name


def test_no_private_name_of_pyqtgraph_is_reached_for():
    """Outside its own classes, code that draws uses only private names that its file defines."""
    for name, tree in TREES.items():
        modules = [each for each in imported(name, tree) if each.startswith("pyqtgraph")]
        assert not any(is_private(part) for module in modules for part in module.split(".")), name
        if not (modules or name.startswith(("gdviz.ui", "gdviz.views", "gdviz.export"))):
            continue
        nodes = list(ast.walk(tree))
        own = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
        used = {node.attr for node in attributes(tree) if ast.unparse(node.value) not in ("self", "cls", "os")}
        used |= {alias.name for node in nodes if isinstance(node, ast.ImportFrom) for alias in node.names} - {"_"}
        calls = [node for node in nodes if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("etattr")]
        used |= {getattr(call.args[1], "value", "") for call in calls if ast.unparse(call.args[0]) != "self"}
        assert [each for each in used - own if is_private(str(each))] == [], name


def test_no_subclass_uses_or_overrides_a_private_name_of_pyqtgraph():
    def private_names(kinds):
        nodes = [node for kind in kinds for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(kind))))]
        names = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
        return set(filter(is_private, names.union(*map(vars, kinds))))

    modules = [import_module(name) for name in TREES if name.startswith("gdviz.views")]
    classes = {kind for module in modules for kind in vars(module).values() if isinstance(kind, type)}
    shared = {}
    for kind in classes:
        ours, theirs = ([b for b in kind.__mro__ if b.__module__.startswith(p)] for p in ("gdviz", "pyqtgraph"))
        if ours and theirs:
            shared[kind.__name__] = private_names(ours) & private_names(theirs)
    assert {"MapView", "Axis", "GLSurface"} <= set(shared)
    assert {name: names for name, names in shared.items() if names} == {}
