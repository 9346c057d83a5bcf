"""The rules of the layout that import-linter can't hold."""

import ast
import re
from collections import Counter
from pathlib import Path

import equimark

SOURCE = Path(equimark.__file__).parent
MODULES = sorted(SOURCE.rglob("*.py"))


def test_no_folder_has_more_than_25_modules():
    sizes = Counter(path.parent for path in MODULES if path.name != "__init__.py")
    assert [name for name, size in sizes.items() if size > 25] == []


def flags_in(path):
    """The strings, other than docstrings, that spell out a flag."""
    nodes = list(ast.walk(ast.parse(path.read_bytes())))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    strings = (node.value for node in nodes if isinstance(node, ast.Constant) and node not in docstrings)
    return [text for text in strings if isinstance(text, str) and re.search(r"(?<![\w(-])--[a-z]{2}", text)]


def test_only_the_command_line_spells_out_a_flag():
    assert {path.relative_to(SOURCE).parts[0] for path in MODULES if flags_in(path)} == {"cli"}
