"""The rules of docs/architecture.md that a reader of one file cannot check."""

import ast
from collections import Counter
from functools import cache
from pathlib import Path

import dashpot

ROOT = Path(dashpot.__file__).parent


@cache
def modules():
    paths = sorted(ROOT.rglob("*.py"))
    return {path.relative_to(ROOT): ast.parse(path.read_text(encoding="utf-8")) for path in paths}


def nodes(*kinds):
    for path, tree in modules().items():
        yield from ((path, node) for node in ast.walk(tree) if isinstance(node, kinds))


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def is_own(node):
    """Whether an expression is `self`, `cls` or `super()`."""
    return ast.unparse(node) in ("self", "cls", "super()")


def declared_attributes():
    """(package, name) for each field, method and attribute of self that a class declares."""
    for path, kind in nodes(ast.ClassDef):
        for node in ast.walk(kind):
            if isinstance(node, ast.FunctionDef):
                yield path.parts[0], node.name
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                yield path.parts[0], node.id
            elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
                yield path.parts[0], node.attr


def test_no_package_reads_the_private_attributes_of_another():
    declared = set(declared_attributes())
    foreign = [
        f"{path}:{node.lineno} {ast.unparse(node)}"
        for path, node in nodes(ast.Attribute)
        if is_private(node.attr) and not is_own(node.value)
        if (path.parts[0], node.attr) not in declared
    ]
    assert foreign == []


def test_no_module_imports_a_private_name():
    private = [
        f"{path}:{node.lineno} {alias.name}"
        for path, node in nodes(ast.ImportFrom)
        for alias in node.names
        if is_private(alias.name) and node.module != "dashpot.plot"  # whose modules are private
    ]
    assert private == []


def test_no_object_is_reached_through_its_dictionary():
    reached = [
        f"{path}:{node.lineno} {ast.unparse(node)}"
        for path, node in nodes(ast.Call)
        if ast.unparse(node.func) == "vars" and not is_own(node.args[0])
    ]
    assert reached == []


def test_no_folder_is_a_heap():
    counts = Counter(path.parent for path in modules() if path.name != "__init__.py")
    assert {folder: count for folder, count in counts.items() if count > 15} == {}
