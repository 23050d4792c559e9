"""Imports point down the list of folders, and a library with pitfalls has one home."""

import ast
from importlib.util import resolve_name

import pytest

from tests.helpers import ROOT

PACKAGE = ROOT / "dlsm_live"
# Modules that lie loose in the package serve all of these, and so come below them.
FOLDERS = [
    "cli",
    "hub",
    "service",
    "evaluation",
    "learning",
    "scenes",
    "data",
    "listening",
    "stream",
    "demo",
    "audio",
    "engine",
    "model",
]


def imported_names(path):
    package = ".".join(path.relative_to(ROOT).parts[:-1])
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


@pytest.fixture(scope="module")
def imports():
    """A file's path in the package and the parts of a name that it imports, for each import."""
    entries = {PACKAGE / "__init__.py", PACKAGE / "__main__.py"}
    return [
        (path.relative_to(PACKAGE), name.split("."))
        for path in sorted(set(PACKAGE.rglob("*.py")) - entries)
        for name in imported_names(path)
    ]


def depth(name):
    return FOLDERS.index(name) if name in FOLDERS else len(FOLDERS)


def test_every_folder_has_its_place_in_the_list():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(FOLDERS)


def test_imports_point_down(imports):
    own = [(path, name) for path, name in imports if name[0] == "dlsm_live" and name[1:]]
    assert len(own) > 100
    upward = [
        f"{path} imports {'.'.join(name)}"
        for path, name in own
        if depth(name[1]) < depth(path.parts[0])
    ]
    assert upward == []


@pytest.mark.parametrize(
    ("library", "homes"),
    [("zmq", {"stream"}), ("sounddevice", {"audio"}), ("av", {"audio"}), ("torch", set())],
)
def test_a_library_stays_in_its_folder(imports, library, homes):
    assert {path.parts[0] for path, name in imports if name[0] == library} == homes
