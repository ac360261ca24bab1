"""A bundle that is fitted to a program must do for it what the whole one does, and refuse the rest aloud."""

import ast
import contextlib
import inspect
import io
import subprocess
import sys
import textwrap
import types
from pathlib import Path

import pytest
from click.testing import CliRunner

from migrate.cli import main
from tests.trees import write_tree
from transforms.bundle import (
    Bundler,
    bundle,
    bundled_names,
    extended,
    fitted,
    protocols,
    public_names,
    support_bundler,
)
from transforms.bundle.printing import printed
from transforms.bundle.reach import Reach
from transforms.bundle.spelling import Speller
from transforms.bundle.usage import usage_of
from transforms.engine import migrate
from transforms.passes.imports import support_names
from transforms.support_files import Need, texts_for

SHOP = '''
from __future__ import annotations

import contextlib
import dataclasses
from typing import Any

UNSET = object()


@dataclasses.dataclass
class Settings:
    name: str = ""
    taxed: bool = False
    rounding: Any = None


class Coupon:
    amount = 3


class Till:
    """Adds up.

    With `verbose`, it talks. Unlike Keras, `verbose` is off.
    """

    def __init__(self, start: int = 0, verbose: bool = False, audit: Any = None) -> None:
        self.total = start
        self.settings = Settings()
        self.audit = audit
        self._verbose = verbose
        self._kept_alive = Settings()

    def add(self, item: Any, times: int = 1, gift: bool = False) -> int:
        if isinstance(item, Coupon):
            item = -item.amount
        if self._verbose:
            print("adding")
        if self.audit is not None:
            self.audit(item)
        # Gifts are free.
        self.total += 0 if gift else item * times
        self.rung(item, loud=False)
        return self.total * 2 if self.settings.taxed else self.total

    def rung(self, item: Any, loud: bool = False) -> None:
        """For subclasses."""

    def refund(self) -> int:
        return -self.total

    def __len__(self) -> int:
        return 7


def price(amount: int, discount: Any = None, fee: Any = UNSET, unit: str = "EUR") -> str:
    if discount is not None:
        amount -= discount
    if fee is UNSET:
        fee = 1
    return str(amount + fee) + unit


def cheap(amount: int) -> str:
    return price(amount, None, 0)


def relayed(amount: int, **options: Any) -> str:
    return _formatted(amount, **options)


def _formatted(amount: int, width: Any = None, sign: bool = False) -> str:
    return ("+" if sign else "") + str(amount).rjust(width or 0)


def labelled(text: str, bold: bool = False, **attributes: Any) -> str:
    return f"{text.upper() if bold else text}{sorted(attributes)}"


def counted(items: list[int], skip: Any = None) -> Any:
    found = None
    late = lambda: found
    for item in items:
        if found:
            yield "again"
        found = item
    yield late()


def nothing(wanted: bool = False) -> Any:
    if wanted:
        yield 1


def swallowed(fails: Any) -> Any:
    state = None
    with contextlib.suppress(KeyError):
        state = True
        fails()
        state = False
    try:
        stage = None
        fails()
        stage = True
    except KeyError:
        return state, stage
    return state


def with_price(base: type) -> type:
    class Priced(base):
        def __str__(self) -> str:
            return price(super().__int__())

    return Priced


def checked(first: Any, second: Any = None) -> Any:
    return (first() and second) or (second is None and first())
'''

# Each program, with text that must have gone and text that must have stayed.
PROGRAMS = [
    (
        "print(tf2_support.Till().add(2))",
        ["refund", "Coupon", "adding", "audit", "taxed", "gift:", "it talks"],
        ["Unlike Keras", "# Gifts are free.", "__len__", "_kept_alive", "times: int = 1"],
    ),
    ("print(tf2_support.Till(0, True).add(tf2_support.Coupon(), gift=False))", ["audit"], ["adding"]),
    ("till = tf2_support.Till()\ntill.audit = print\ntill.add(2)", ["adding"], ["self.audit(item)"]),
    ("till = tf2_support.Till()\ntill.settings.taxed = True\nprint(till.add(2))", ["rounding"], []),
    ("print(getattr(tf2_support.Till(4), 'refund')())", ["def add"], []),
    ("print(getattr(tf2_support.Till(4), 'ref' + 'und')())", [], ["def add"]),
    ("till = tf2_support.Till()\nvars(till).update(audit=print)\ntill.add(2)", [], []),
    ("add = tf2_support.Till().add\nprint(add(2, 3, True))", ["adding"], []),
    ("make = tf2_support.Till\nmake(1, True, print).add(2)", ["refund"], []),
    ("tf2_support.Till(**{'verbose': True}).add(*[2, 3, True])", ["refund"], []),
    (
        "class Own(tf2_support.Till):\n  def rung(self, item, loud): print(item, loud)\nOwn().add(2)",
        ["adding"],
        [],
    ),
    ("class Own(tf2_support.Till): pass\nclass Mine(Own): pass\nMine(verbose=True).add(2)", ["audit"], []),
    (
        "class Own(tf2_support.Till):\n  def __init__(self): super().__init__(audit=print)\nOwn().add(2)",
        ["adding"],
        [],
    ),
    (
        "class Own(tf2_support.Till):\n  def twin(self): return type(self)(1, True)\nOwn().twin().add(2)",
        [],
        [],
    ),
    ("type(tf2_support.Till())(1, True).add(2)", ["audit"], []),
    ("print(tf2_support.with_price(int)(4))", ["discount"], []),
    ("print(tf2_support.price(5))", ["discount", "UNSET", "unit"], []),
    ("print(tf2_support.price(5, unit='$'), tf2_support.cheap(5))", ["discount"], ["price(amount, fee=0)"]),
    ("print(tf2_support.relayed(5, sign=True))", ["width"], []),
    ("print(list(tf2_support.counted([1, 2])))", ["skip"], []),
    ("print(list(tf2_support.nothing()))", [], ["yield"]),
    ("print(tf2_support.swallowed({}.popitem), tf2_support.swallowed(dict))", [], []),
    ("print(tf2_support.checked(lambda: print('called') or 1))", ["second"], []),
    ("module = tf2_support\nprint(module.price(5, 1), tf2_support.price(1))", [], ["discount"]),
]


def fitted_shop(program):
    return Bundler({"shop": SHOP}).fitted(support_names(program), [program])


def output_of(program, support):
    module = types.ModuleType("tf2_support")
    with pytest.MonkeyPatch.context() as patch, contextlib.redirect_stdout(io.StringIO()) as output:
        patch.setitem(sys.modules, "tf2_support", module)  # where dataclasses look for it
        exec(support, vars(module))
        exec(program, {"tf2_support": module})
    return output.getvalue()


@pytest.mark.parametrize(("program", "gone", "kept"), PROGRAMS)
def test_a_program_gets_the_same_from_less(program, gone, kept):
    text = fitted_shop(program)
    assert output_of(program, text) == output_of(program, SHOP) != ""
    assert ([each for each in gone if each in text], [each for each in kept if each not in text]) == ([], [])


@pytest.mark.parametrize(
    ("program", "edited"),
    [
        ("tf2_support.price(5)", "tf2_support.price(5, discount=1)"),
        ("tf2_support.price(5, fee=2)", "tf2_support.price(5, 2)"),
        ("tf2_support.Till(audit=print).add(1)", "tf2_support.Till(0, True)"),
        ("tf2_support.relayed(5)", "tf2_support.relayed(5, sign=True)"),
        ("tf2_support.Settings(rounding=1)", "tf2_support.Settings('name')"),
    ],
)
def test_an_argument_that_was_left_out_is_refused(program, edited):
    with pytest.raises(TypeError):
        output_of(edited, fitted_shop(program))


@pytest.mark.parametrize(
    ("program", "edited"),
    [
        ("tf2_support.price(5, None)", "print(tf2_support.price(5, 2))"),
        ("tf2_support.cheap(5)", "print(tf2_support.price(5, fee=3))"),
        ("tf2_support.labelled('a')", "print(tf2_support.labelled('a', bold=True))"),
        ("tf2_support.Till(verbose=False).add(1)", "tf2_support.Till(verbose=True).add(1)"),
    ],
)
def test_an_argument_that_is_taken_has_its_effect(program, edited):
    assert output_of(edited, fitted_shop(program)) == output_of(edited, SHOP) != ""


def test_the_shipped_parts_fit_together_however_they_are_called(tmp_path):
    names = sorted(public_names())
    for number, (some, call) in enumerate([(names, ""), (names, "()"), (names[::40], "()")]):
        text = fitted(some, [f"tf2_support.{name}{call}" for name in some])
        assert set(some) <= bundled_names(text)
        (tmp_path / f"bundle_{number}.py").write_text(text, encoding="utf-8")
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "--select=F", str(tmp_path)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize("name", ["slim_batchnorm_resnet", "estimator_canned_decay", "session_towers"])
def test_no_unit_has_missed_a_change(name):
    """Units are folded again only when told of a change, so one more fold of each must find nothing new."""
    sources = {
        file.name: file.read_text() for file in (Path(__file__).parent / "programs" / name).glob("*.py")
    }
    texts = [text for path, text in migrate(sources).outputs.items() if path in sources]
    names = {each for text in texts for each in support_names(text)} & public_names()
    parts = support_bundler().parts
    reach = Reach(parts, names, usage_of(texts))
    definitions = list(reach.catalogue._made)
    before = [printed(reach, definition) for definition in definitions]
    for unit in (unit for definition in definitions for unit in reach.kept_units(definition)):
        reach._run(unit)
    assert [printed(reach, definition) for definition in definitions] == before
    assert not any(unit.is_stale for unit in reach._pending)


def test_a_cut_that_does_not_compile_gives_way_to_whole_definitions(monkeypatch):
    needs = {"tf2_support.py": Need(["tf2_support.Adam(0.1)"], is_all=True)}
    assert texts_for(needs) != {"tf2_support.py": bundle(["Adam"])}
    monkeypatch.setattr(Speller, "statement", lambda self, node: "break")
    assert texts_for(needs) == {"tf2_support.py": bundle(["Adam"])}


def test_every_method_that_hides_one_of_a_library_is_kept(monkeypatch):
    module = types.ModuleType("whole_support")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    exec(bundle(public_names()), vars(module))
    classes = [each for each in vars(module).values() if inspect.isclass(each)]
    unlisted = set()
    for lineage in (each.__mro__ for each in classes if each.__module__ == module.__name__):
        ours = [each for each in lineage if each.__module__ == module.__name__]
        theirs = {name for each in lineage if each not in ours for name in vars(each) if name[-2:] != "__"}
        for owner in ours:
            is_foreign = any(base not in (*ours, object) for base in owner.__mro__)
            unlisted |= theirs.intersection(protocols.OWN_METHODS.get(owner.__name__, ()))
            listed = protocols.HIDING_KERAS_METHODS.get(owner.__name__, ())
            for name in theirs.intersection(vars(owner)).difference(listed):
                function = getattr(vars(owner)[name], "fget", vars(owner)[name])
                is_ours = inspect.isfunction(function) and function.__module__ == module.__name__
                if is_ours and (name.startswith("_") or not is_foreign):
                    unlisted.add(f"{owner.__name__}.{name}")
    assert unlisted == set()


def test_a_second_program_gets_whole_definitions_for_both():
    first = fitted(["Adam"], ["tf2_support.Adam(0.1)"])
    second = fitted(["Adam"], ["tf2_support.Adam(0.1).get_slot_names()"])
    assert "get_slot_names" not in first
    assert extended(first, first) == first
    assert extended(first, second) == bundle(["Adam", *bundled_names(first), *bundled_names(second)])
    edited = bundle(bundled_names(second)) + "# A remark.\n"
    assert extended(edited, second) == edited


MODEL = """
    import tensorflow as tf

    def model(x):
        with tf.variable_scope("net", reuse=tf.AUTO_REUSE):
            return x * tf.get_variable("w" + str(x.shape[0]), [])
"""


@pytest.mark.parametrize(
    ("rest", "is_fitted"),
    [
        ("", False),
        ("y = model(tf.ones(2))\nwith tf.Session() as sess:\n    sess.run(y)\n", True),
    ],
)
def test_a_library_is_not_fitted_as_its_callers_are_unknown(rest, is_fitted):
    text = migrate({"train.py": textwrap.dedent(MODEL) + rest}).outputs["tf2_support.py"]
    [function] = (node for node in ast.parse(text).body if getattr(node, "name", "") == "get_variable")
    assert ("partitioner" not in [parameter.arg for parameter in function.args.args]) == is_fitted


def test_the_support_command_serves_an_edited_program(tmp_path):
    program = "import tf2_support\n\ntf2_support.Adam(0.1, use_locking=True)\n"
    write_tree(tmp_path, {"train.py": program, "tf2_support.py": fitted(["Momentum"], [])})
    result = CliRunner().invoke(main, ["support", str(tmp_path)])
    assert (result.exit_code, result.stdout) == (0, bundle(["Adam"]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tf2_support.Adamm()", "train.py: there is no tf2_support.Adamm; did you mean Adam"),
        ("", "nothing here"),
    ],
)
def test_the_support_command_says_what_it_cannot_serve(tmp_path, text, message):
    result = CliRunner().invoke(main, ["support", str(write_tree(tmp_path, {"train.py": text}))])
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
