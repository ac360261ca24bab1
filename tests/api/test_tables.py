"""Checks the tables against both real TensorFlow versions, with one TF1 process for all of it."""

import ast
import collections
import inspect
import json
import pickle
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.api.inputs import inputs, plain
from tests.api.tables import (
    ALL_ROWS,
    BY_NAME,
    EXPRESSIONS,
    PLAIN_ROWS,
    TABLES,
    migrated_namespace,
    private_names,
    rewrite,
    rows_called,
)
from tests.support.tf1_process import tf1_environment
from transforms.api.rows import Call, Kind


def spellings(name):
    """A helper of contrib may exist only under one of its aliases."""
    aliases = (pair for table in TABLES.values() for pair in getattr(table, "ALIASES", {}).items())
    others = (old + name[len(new) :] for old, new in aliases if f"{name}.".startswith(f"{new}."))
    return [name, *others] if name.startswith("tf.contrib.") else [name]


@pytest.fixture(scope="module")
def tf1(tf1_python, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tf1")
    names = sorted({spelling for name in BY_NAME for spelling in spellings(name)})
    questions = {"parameters": names, "called_alike": private_names(), "values": EXPRESSIONS}
    (folder / "questions").write_text(json.dumps(questions))
    command = [tf1_python, "-B", "-m", "tests.api.tf1_side", folder / "questions", folder / "answers"]
    result = subprocess.run(
        command, cwd=Path(__file__).parents[2], env=tf1_environment(), capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr[-3000:]
    return pickle.loads((folder / "answers").read_bytes())


def resolve(text):
    return eval(text, migrated_namespace())


def test_no_name_has_two_rows():
    counts = collections.Counter(row.name for row in ALL_ROWS)
    assert [name for name, count in counts.items() if count > 1] == []


def test_no_alias_has_two_meanings():
    meanings = collections.defaultdict(set)
    for table in TABLES.values():
        for alias, name in getattr(table, "ALIASES", {}).items():
            meanings[alias].add(name)
    assert {alias: names for alias, names in meanings.items() if len(names) > 1} == {}


def test_every_refusal_gives_advice():
    refusals = (row for row in ALL_ROWS if not (row.target or row.rewrite or row.kind is Kind.STRUCTURE))
    assert [row.name for row in refusals if not row.advice] == []


def test_every_target_exists():
    missing = []
    for row in (row for row in ALL_ROWS if row.target):
        try:
            resolve(row.target)
        except (AttributeError, NameError):
            missing.append(f"{row.name}: {row.target}")
    assert missing == []


def test_every_name_exists_in_tf_1_15(tf1):
    removed = {row.name for row in TABLES["before_1_0"].ROWS}
    exists = {name: parameters is not None for name, parameters in tf1["parameters"].items()}
    absent = {name for name in BY_NAME if not any(map(exists.get, spellings(name)))}
    assert sorted(absent - removed - TABLES["utilities"].MNIST_SIZES.keys()) == []  # 1.15.5 ships no mnist.py
    assert sorted(removed - absent) == []


def test_params_are_those_of_tf_1_15(tf1):
    actual = tf1["parameters"]
    wrong = {
        row.name: (row.params, actual[row.name])
        for row in ALL_ROWS
        if row.params and actual[row.name] and list(row.params) != actual[row.name][: len(row.params)]
    }
    # TF1 wraps absl's functions to accept older keywords, which is what these rows list.
    assert {name: both for name, both in wrong.items() if not name.startswith("tf.flags.DEFINE")} == {}
    assert [
        row.name for row in PLAIN_ROWS if 0 < len(row.params) < len(actual[row.name]) and row.rewrite
    ] == []


def test_a_plain_rename_keeps_the_order_and_names_of_the_arguments(tf1):
    wrong = {}
    for row in PLAIN_ROWS:
        if row.rewrite or not row.target or not inspect.isfunction(target := resolve(row.target)):
            continue
        signature = inspect.signature(target).parameters.values()
        if any(parameter.kind is parameter.VAR_POSITIONAL for parameter in signature):
            continue
        old = list(dict.fromkeys(row.renames.get(name, name) for name in tf1["parameters"][row.name]))
        new = [parameter.name for parameter in signature]
        if old[-1:] == ["name"] and "name" in new and len(old) > 3:  # nobody counts that far for a name
            old.pop()
        if new[: len(old)] != old:
            wrong[row.name] = (old, new)
    assert wrong == {}


def test_a_rewrite_passes_only_keywords_that_its_target_takes():
    wrong = {}
    for row in (row for row in PLAIN_ROWS if row.rewrite):
        for optional in row.params:
            given = [name for name in row.params[:3] if name != "_sentinel"]
            text = row.rewrite(Call({name: "a" for name in [*given, optional] if name != "_sentinel"}))
            if isinstance(call := ast.parse(text, mode="eval").body, ast.Call):
                accepted = inspect.signature(resolve(ast.unparse(call.func))).parameters
                if unknown := {keyword.arg for keyword in call.keywords} - accepted.keys():
                    wrong[row.name] = unknown
    assert wrong == {}


def test_private_functions_are_called_like_their_public_aliases(tf1):
    assert [pair for pair, same in tf1["called_alike"].items() if same is False] == []
    assert tf1["called_alike"]["tf.python.ops.array_ops.where", "tf.where"]


def test_every_change_of_arguments_or_meaning_has_an_expression():
    def shape(row):
        return row.params, row.name.rpartition(".")[2].removeprefix("sparse_"), row.target

    tried = {shape(BY_NAME[name]) for expression in EXPRESSIONS for name in rows_called(expression)}
    changed = (row for row in PLAIN_ROWS if row.rewrite or row.renames or "tf2_support" in (row.target or ""))
    tensors = (row for row in changed if row.kind not in (Kind.PYTHON, Kind.SCOPE))
    twins = {(params, target) for params, _, target in tried if target} | {shape[:2] for shape in tried}
    assert [row.name for row in tensors if not {shape(row)[:2], shape(row)[::2]} & twins] == []


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_the_rewritten_expression_gives_what_tf1_gave(tf1, expression):
    namespace = migrated_namespace()
    tf = namespace["tf"]
    # Gradients are taken by a pass of their own, so they have no row to apply here.
    code = rewrite(expression.replace("tf.gradients", "gradients"))

    @tf.function(autograph=False)
    def step():
        result = eval(code, {**namespace, **inputs(tf), "gradients": tf.gradients})
        results = result if isinstance(result, list) else [result]
        assert all(value is not None for value in results)
        return [value for value in results if not isinstance(value, tf.Operation)]

    expected = tf1["values"][expression]
    if isinstance(expected, str):
        assert expected.startswith("InvalidArgumentError"), expected
        assert any(BY_NAME[name].kind is Kind.EFFECT for name in rows_called(expression))
        with pytest.raises(tf.errors.InvalidArgumentError):
            step()
        return
    actual = plain(step())
    assert [leaf[:2] for leaf in actual] == [leaf[:2] for leaf in expected]
    for (dtype, _, got), (_, _, want) in zip(actual, expected, strict=True):
        if dtype.startswith("float"):
            np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-6)
        else:
            assert got == want
