"""Runs originals under TF 1.15 and their migrations under TF2, and holds every row that computes to that."""

import contextlib
import gc
import io
import re
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.api.cases import CASES
from tests.api.inputs import FLOATS, dense, differentiable, inputs, leaves, plain
from tests.api.tables import IDIOMS, TABLES, migrated_namespace, path_of, rewrite_all, rows_in
from tests.harness import assert_same_results, migrate_fully
from tests.support.metrics.cases import PAIRS as METRIC_CASES
from transforms import api
from transforms.api.rows import Kind

# The rows of the other tables keep state, or need a program around them, and have tests of their own.
_TABLES_WITH_CASES = """before_1_0 checks core_ops distributions image_ops io_ops keras_rest math_ops nn_ops
    random_ops"""
_COMPUTING = (Kind.OP, Kind.RANDOM, Kind.EFFECT)
_ONLY_ARRANGING = ("PYTHON", "STRUCTURE", "CHECKPOINT", "ESTIMATOR", "SERVING", "QUEUE", "GRAPH")
# Tracing is slow, so it is kept for what may behave otherwise in a step than in eager code.
_NEEDS_TRACING = re.compile(
    r"tf2_support|cond\(|case\(|while_loop|fold|scan|map_fn|vectorized|hessians|TensorArray|[Aa]ssert|[Pp]rint"
    r"|random|sampler|shape\b"
)
_PLUMBING = re.compile(r"TensorArray|Stack|While|If|Case|Assert|GuaranteeConst|Dataset|Iterator|Empty")


@pytest.fixture(scope="module", autouse=True)
def rare_collections():
    """Each collection would walk all of TensorFlow's objects."""
    gc.freeze()
    yield
    gc.unfreeze()


@pytest.fixture(scope="module")
def migrated():
    texts, findings = rewrite_all(list(CASES))
    assert findings == []
    return dict(zip(CASES, texts, strict=True))


def compute(expression, code, has_gradients):
    namespace = migrated_namespace()
    tf = namespace["tf"]
    tf.random.set_seed(1)
    namespace["tf2_support"].reset_store()

    def step():
        given = inputs(tf, expression)
        sources = [given[name] for name in given if name in FLOATS]
        with tf.GradientTape() as tape:
            tape.watch(sources if has_gradients else [])
            results = leaves(tf, eval(code, {**namespace, **given}))
        if has_gradients:
            targets = differentiable(tf, results)
            results += dense(tf, tape.gradient(targets, sources, [y + 1 for y in targets]), sources)
        return [value for value in results if not isinstance(value, tf.Operation)]

    try:
        return plain(tf.function(step, autograph=False)() if _NEEDS_TRACING.search(code) else step())
    finally:
        tf.random.set_seed(None)


@pytest.mark.parametrize("expression", CASES)
def test_an_expression_keeps_its_values_and_gradients(tf1, migrated, expression):
    expected = tf1["values"][CASES[expression]]
    if isinstance(expected, str):
        assert expected.startswith("InvalidArgumentError"), expected
        assert any(row.kind is Kind.EFFECT for row in rows_in(expression)), expected
        with pytest.raises(migrated_namespace()["tf"].errors.InvalidArgumentError):
            compute(expression, migrated[expression], False)
        return
    actual = compute(expression, migrated[expression], expected["has_gradients"])
    assert [leaf[:2] for leaf in actual] == [leaf[:2] for leaf in expected["values"]]
    for place, ((dtype, _, got), (_, _, want)) in enumerate(zip(actual, expected["values"], strict=True)):
        if dtype.startswith(("float", "complex")):
            # A sum is as exact as its largest term.
            scale = np.abs(np.nan_to_num(want, posinf=0, neginf=0)).max(initial=1)
            np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-6 * scale, err_msg=f"result {place}")
        else:
            assert got == want, f"result {place}"


def test_what_has_state_in_tf1_is_not_taken_for_a_pure_function(tf1):
    wrong = {}
    for expression, original in CASES.items():
        if not isinstance(answer := tf1["values"][original], str):
            stateful = [name for name in answer["stateful"] if not _PLUMBING.search(name)]
            if stateful and not any(row.kind in (Kind.RANDOM, Kind.EFFECT) for row in rows_in(expression)):
                wrong[expression] = stateful
    assert wrong == {}
    kernels = (api.find(f"tensorflow.raw_ops.{name}") for name in tf1["stateful"])
    assert [row.name for row in kernels if row.kind is Kind.OP and row.name in tf1["functions"]] == []


@pytest.mark.parametrize("title", IDIOMS)
def test_an_idiom_prints_what_it_printed(tf1, title, monkeypatch):
    program = migrate_fully({"train.py": IDIOMS[title]}, trains=False)["train.py"]
    support, printed = migrated_namespace()["tf2_support"], io.StringIO()
    monkeypatch.setitem(sys.modules, "tf2_support", support)
    with support.LayerStore(), contextlib.redirect_stdout(printed):
        exec(compile(program, "train.py", "exec"), {"__name__": "__main__"})
    assert_same_results(printed.getvalue().splitlines(), tf1["outputs"][IDIOMS[title]])


def _computing_rows(tf1):
    """Those of every public name, and of the names that TF 1.15 no longer had."""
    rows = [*filter(None, (api.find(path_of(name)) for name in tf1["functions"])), *TABLES["before_1_0"].ROWS]
    is_kept = (row for row in rows if (row.target or row.rewrite) and not row.name.startswith("tf.raw_ops."))
    return {row.name: row for row in is_kept if row.kind.name not in _ONLY_ARRANGING}


def _translation(tf1, row):
    """Rows that share this are one function of TF1 under two names, treated alike."""
    last = row.name.rpartition(".")[2]
    kept_name = row.target and row.target.rpartition(".")[2] == last
    return tf1["functions"].get(row.name, row.name), row.params, last if kept_name else row.target


def test_every_stateless_row_that_computes_has_a_case(tf1):
    tried = {_translation(tf1, row) for text in (*CASES, *IDIOMS.values()) for row in rows_in(text)}
    functions = {function for function, _, _ in tried}
    own = {row.name for table in _TABLES_WITH_CASES.split() for row in TABLES[table].ROWS}
    untried = [
        name
        for name, row in _computing_rows(tf1).items()
        if row.kind in _COMPUTING and (name in own or name.rpartition(".")[0] in own)
        if _translation(tf1, row) not in tried
        and not (tf1["functions"].get(name) in functions and _is_known_as(row, tf1))
    ]
    assert untried == []


def _is_known_as(row, tf1):
    """Whether a plain rename leads to the function that TF 1.15 already had under the new name."""
    return not row.rewrite and tf1["functions"].get(row.target) == tf1["functions"][row.name]


def test_every_other_row_that_computes_is_named_in_a_test(tf1):
    root = Path(__file__).parents[1]
    texts = (path.read_text() for pattern in ("*.py", "*.txt") for path in root.rglob(pattern))
    words = {word for text in (*texts, *CASES, *METRIC_CASES) for word in re.findall(r"\w+", text)}
    by_function = {}
    for name in _computing_rows(tf1):
        by_function.setdefault(tf1["functions"].get(name, name), set()).add(name)
    own = {row.name for table in _TABLES_WITH_CASES.split() for row in TABLES[table].ROWS}
    unnamed = [
        min(names)
        for names in by_function.values()
        if own.isdisjoint(names) and words.isdisjoint(name.rpartition(".")[2] for name in names)
    ]
    assert sorted(unnamed) == []
