"""Checks the tables against both real TensorFlow versions."""

import ast
import collections
import inspect

from tests.api.tables import ALL_ROWS, BY_NAME, PLAIN_ROWS, TABLES, migrated_namespace, spellings
from transforms.api.rows import Call, Kind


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
    removed = {row.name for table in ("before_1_0", "since_1_15") for row in TABLES[table].ROWS}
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
            new_names = {row.renames.get(name, name): name for name in (*row.params[:3], optional)}
            given = [name for name in new_names.values() if {name, optional} != {"dim", "axis"}]
            text = row.rewrite(Call({name: "a" for name in [*given, optional] if name != "_sentinel"}))
            if isinstance(call := ast.parse(text, mode="eval").body, ast.Call):
                accepted = inspect.signature(resolve(ast.unparse(call.func))).parameters
                if unknown := {keyword.arg for keyword in call.keywords} - accepted.keys():
                    wrong[row.name] = unknown
    assert wrong == {}


def test_private_functions_are_called_like_their_public_aliases(tf1):
    assert [pair for pair, same in tf1["called_alike"].items() if same is False] == []
    assert tf1["called_alike"]["tf.python.ops.array_ops.where", "tf.where"]
