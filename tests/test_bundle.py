import ast
import subprocess
import sys
from pathlib import Path

import pytest

from transforms import support
from transforms.bundle import Bundler, bundle, public_names, support_bundler
from transforms.bundle.syntax import own_bindings

PARTS = {
    "animals": '''"""Not copied."""

from __future__ import annotations

import json
import math
from collections import OrderedDict, deque

from .zoo import Base, tagged

# Legs on each animal.
LEGS = 4  # as a rule


@tagged
class Cat(Base):
    """Purrs."""

    def legs(self) -> float:
        # Rounded up.
        return math.ceil(LEGS)


def queue(size):
    unrelated = deque(maxlen=size)
    return unrelated


def unrelated():
    return json.dumps(OrderedDict())
''',
    "zoo": """from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .animals import Cat


class Base:
    pass


def tagged(cls):
    cls.tag = cls.__name__
    return cls


def adopt() -> Cat:
    from .animals import Cat

    return Cat()
""",
}


def run(text):
    namespace = {}
    exec(text, namespace)
    return namespace


def test_bases_and_decorators_from_other_parts_come_first():
    cat = run(Bundler(PARTS).bundle(["Cat"]))["Cat"]
    assert (cat.tag, cat().legs()) == ("Cat", 4)


def test_comments_and_docstrings_are_kept():
    text = Bundler(PARTS).bundle(["Cat"])
    assert "# Legs on each animal.\nLEGS = 4  # as a rule\n" in text
    assert '"""Purrs."""' in text and "# Rounded up." in text
    assert "Not copied" not in text


def test_only_what_is_reached_is_copied_or_imported():
    text = Bundler(PARTS).bundle(["queue"])
    statements = [ast.unparse(node).splitlines()[0] for node in ast.parse(text).body[2:]]
    assert statements == ["from collections import deque", "def queue(size):"]


def test_an_import_that_breaks_a_cycle_is_followed_and_removed():
    text = Bundler(PARTS).bundle(["adopt"])
    assert "from ." not in text and "TYPE_CHECKING" not in text
    assert run(text)["adopt"]().legs() == 4


def test_the_order_of_the_names_does_not_matter():
    assert Bundler(PARTS).bundle(["queue", "Cat"]) == Bundler(PARTS).bundle(["Cat", "queue", "Cat"])


def test_an_unknown_name_is_an_error():
    with pytest.raises(KeyError, match="Dog"):
        Bundler(PARTS).bundle(["Cat", "Dog"])


def test_a_statement_that_defines_nothing_is_an_error():
    with pytest.raises(ValueError, match=r"noisy\.py:2"):
        Bundler({"noisy": "A = 1\nprint(A)\n"})


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("x = 1\n", "x = 2\n"),
        ("import logging as x\n", "from absl import logging as x\n"),
        ("def slice(): pass\n", "y = slice(1)\n"),
    ],
)
def test_a_name_with_two_meanings_is_a_conflict(first, second):
    assert len(Bundler({"a": first, "b": second}).conflicts()) == 1


def test_an_import_gives_way_to_a_definition_of_the_same_name():
    bundler = Bundler({"a": "from collections import deque\nline = deque([1])\n", "b": "deque = 2\n"})
    namespace = run(bundler.bundle(["line", "deque"]))
    assert (namespace["line"].pop(), namespace["deque"], bundler.conflicts()) == (1, 2, [])


def test_the_index_finds_the_statements_that_python_does():
    for name, part in support_bundler().parts.by_part.items():
        tree = ast.parse(Path(support.__file__).with_name(f"{name}.py").read_text(encoding="utf-8"))
        others = (ast.Import, ast.ImportFrom, ast.If, ast.Expr)
        expected = [ast.dump(node) for node in tree.body if not isinstance(node, others)]
        assert [ast.dump(*ast.parse(each.source).body) for each in part.definitions] == expected
        assert all(own_bindings(each.node) in ([], each.names) for each in part.definitions)


def test_the_shipped_parts_can_share_one_file():
    assert support_bundler().conflicts() == []


def test_each_public_name_bundles_with_nothing_missing_or_unused(tmp_path):
    for index, name in enumerate(sorted(public_names())):
        (tmp_path / f"n{index}_{name}.py").write_text(bundle([name]), encoding="utf-8")
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "--select=F", str(tmp_path)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def test_the_whole_bundle_imports_on_its_own(tmp_path):
    (tmp_path / "tf2_support.py").write_text(bundle(public_names()), encoding="utf-8")
    code = "import sys, tf2_support; assert 'transforms' not in sys.modules; print(*dir(tf2_support))"
    result = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert public_names() <= set(result.stdout.split())


def test_bundling_does_not_import_tensorflow():
    code = (
        "import sys, transforms.bundle as b; b.bundle(b.public_names()); print('tensorflow' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
