"""What keeps the rewriter fast changes nothing that it writes. Work is counted here, never timed."""

import ast
import io
import json
import re
import subprocess
import sys
import tokenize
from pathlib import Path

import pytest

from migrate import api
from transforms import engine, left_out, line_map, syntax
from transforms.analysis import explore, interpreter, summaries
from transforms.analysis.project import Project, parse
from transforms.editing import Editor
from transforms.engine import migrate
from transforms.findings import Code, Finding

ROOT = Path(__file__).parents[1]
IMPORT = "import tensorflow as tf\n"
SCRIPT = """\
import tensorflow as tf
import {module}
x = tf.placeholder(tf.float32, [None, 2])
y = {module}.{function}(x)
with tf.Session() as sess:
    print(sess.run(y, {{x: [[1., 2.]]}}))
"""
ODD_TEXT = (
    "a = '# no' + \"it's\"  # it's\nb = '''x\n# no\\''''  # \"\n"
    "c = r'\\'' 'y\\\nz' + \\\n f'{a!r:#>3}'\nd = \"\"\"\"\n\"\"\" 'é'  # last\n"
)


@pytest.fixture
def analyses(monkeypatch):
    made, original = [], explore._explore
    monkeypatch.setattr(explore, "_explore", lambda *given: made.append(original(*given)) or made[-1])
    return made


@pytest.mark.parametrize("sample", [engine, interpreter, tokenize])
def test_the_quick_walks_meet_what_ast_walk_meets_in_its_order(sample):
    module = parse("m.py", Path(sample.__file__).read_text())
    expected = [node for node in ast.walk(module.tree) if not isinstance(node, ast.expr_context)]
    assert syntax.walk(module.tree) == expected
    assert module.statements == [node for node in expected if isinstance(node, ast.stmt)]
    assert module.nodes_of(ast.If, ast.Call) == [n for n in expected if isinstance(n, ast.If | ast.Call)]
    assert all(node in module.parents for node in ast.walk(module.tree) if node is not module.tree)


@pytest.mark.parametrize("text", [ODD_TEXT, Path(engine.__file__).read_text()], ids=["odd", "real"])
def test_comments_are_those_that_tokenize_finds(text):
    tokens = tokenize.generate_tokens(io.StringIO(text).readline)
    comments = [token.string for token in tokens if token.type == tokenize.COMMENT]
    assert [comment for _, comment in Editor(parse("m.py", text)).comments] == comments


@pytest.mark.parametrize(("line", "expected"), [(1, 2), (2, 3), (3, 4), (4, 6), (5, 7)])
def test_a_finding_follows_its_line(line, expected):
    finding = Finding("m.py", line, 1, Code.LEFT_BEHIND, "", "")
    assert line_map.moved(finding, "a\n\nb\n\nc", "new\na\n\nb\nnew\n\nc").line == expected


def test_workers_give_what_one_process_gives():
    """In a process of its own, since one that has threads does not fork."""
    code = """
import json, os, sys
from transforms import engine, workers
sources = json.load(sys.stdin)
alone = engine.migrate(sources)
workers._worker_count = lambda sizes: 2
assert os.getpid() not in {pid for _, pid in workers.spread(lambda _: os.getpid(), [1, 1])}
seen = []
assert engine.migrate(sources, progress=lambda *step: seen.append(step)) == alone and alone.outputs
assert seen[-1] == (3, 3)
parent = os.getpid()
killed = workers.spread(lambda job: job if os.getpid() == parent else os.kill(os.getpid(), 9), [1, 1, 1])
assert sorted(killed) == [(0, 0), (1, 1), (2, 2)]
for is_spent, processes in ((lambda: False, 2), (lambda: True, 5)):
    assert len({pid for _, pid in workers.spread(lambda _: os.getpid(), [1] * 5, is_spent)}) == processes
try:
    list(workers.spread(lambda job: 1 / job, [1, 1]))
    sys.exit("a job's error was lost")
except ZeroDivisionError:
    pass
"""
    names = ("session_gan", "session_lstm", "estimator_cnn")
    sources = {
        f"{name}/train.py": (ROOT / "tests/programs" / name / "train.py").read_text() for name in names
    }
    subprocess.run([sys.executable, "-c", code], input=json.dumps(sources), text=True, cwd=ROOT, check=True)


def test_trees_that_were_let_go_give_the_same_migration(monkeypatch):
    sources = {
        "train.py": SCRIPT.format(module="net", function="f"),
        "net.py": IMPORT + "def f(x):\n    return tf.log(x)\n",
    }
    kept = migrate(sources)
    monkeypatch.setattr(engine, "MAX_PARSED_AHEAD", 0)
    assert migrate(sources) == kept and "tf.math.log" in kept.outputs["net.py"]


def test_a_long_cycle_of_imports_and_calls_migrates():
    count = 150
    link = IMPORT + "import m{0}\ndef f(x):\n    return m{0}.f(x)\n"
    sources = {f"m{number}.py": link.format(number + 1) for number in range(count)}
    sources[f"m{count}.py"] = IMPORT + "import m0\ndef f(x):\n    return tf.log(x)\n"
    migration = migrate(sources | {"train.py": SCRIPT.format(module="m0", function="f")})
    assert not migration.findings and "tf.math.log" in migration.outputs[f"m{count}.py"]


def test_tests_that_one_helper_holds_up_do_not_each_cost_an_analysis(analyses):
    helper = "def check(x):\n    while tf.Session().run(x) and tf.layers.dense(x, 2):\n        pass\n"
    tests = "".join(f"def test_{n}():\n    check(tf.random_normal([{n}]))\n" for n in range(30))
    migration = migrate({"m_test.py": IMPORT + helper + tests})
    left = [finding for finding in migration.findings if "nothing here calls test_" in finding.message]
    assert len(left) == 30 and len(analyses) < 10


def test_modules_that_only_define_things_import_a_shared_module_once(analyses):
    users = {f"use{n}.py": "import net\ndef g(x):\n    return net.f(x)\n" for n in range(5)}
    migration = migrate(users | {"net.py": IMPORT + "def f(x):\n    return tf.log(x)\n"})
    assert "tf.math.log" in migration.outputs["net.py"]
    assert sum(frame.node is frame.module.tree for frame in analyses[-1].frames) == 6


def test_wrapping_a_function_is_not_calling_it():
    text = IMPORT + "import functools, inspect\ndef f(x):\n    return tf.log(x)\n"
    text += "inspect.signature(f)\n@functools.wraps(f)\ndef g(x):\n    return f(x)\n"
    facts = explore.Analyser(only_called=True)(Project([parse("m.py", text)]))
    assert len(facts.frames) == 1


def test_summaries_of_helpers_change_no_output(monkeypatch, analyses):
    text = IMPORT + (
        "class Block:\n    def apply(self, x):\n"
        "        y = tf.layers.dense(x, 2)\n        return y, {'y': y}\n"
    )
    test = (
        "def test_{}():\n    x = tf.placeholder(tf.float32, [1, 2])\n    y, _ = Block().apply(x)\n"
        "    with tf.Session() as sess:\n        sess.run(tf.global_variables_initializer())\n"
        "        print(sess.run(y, {{x: [[1., 2.]]}}))\n"
    )
    sources = {"m.py": text + "".join(map(test.format, range(6)))}
    in_full, followed = migrate(sources), len(analyses[-1].frames)
    monkeypatch.setattr(summaries, "_SITES_IN_FULL", 0)
    assert migrate(sources) == in_full and not in_full.findings
    assert len(analyses[-1].frames) < followed


def test_an_object_that_holds_itself_has_attributes():
    text = IMPORT + "import other\nx = other.make(tf.log(1.))\nx.add(x)\nprint(x.part.part)\n"
    assert not migrate({"m.py": text}).findings


def test_a_vendored_package_migrates_with_its_importer(tmp_path):
    (package := tmp_path / "third_party" / "nets").mkdir(parents=True)
    (package / "__init__.py").write_text(IMPORT + "def f(x):\n    return tf.log(x)\n")
    (tmp_path / "train.py").write_text(SCRIPT.format(module="nets", function="f"))
    plan = api.plan(tmp_path / "train.py")
    assert plan.complete and "third_party/nets/__init__.py" in {change.path for change in plan.changes}


def test_a_module_whose_import_is_dropped_is_migrated_whole():
    user = IMPORT + "if tf.__version__ >= '2.0.0':\n    from new import f\nelse:\n    f = tf.log\n"
    new = "from tensorflow.python.ops import math_ops\ndef f(x):\n    return math_ops.log(x)\n"
    outputs = migrate({"user.py": user, "new.py": new}).outputs
    assert "math_ops" not in outputs["new.py"] and "tf.math.log(x)" in outputs["new.py"]
    assert not migrate(outputs).outputs


def test_a_large_program_leaves_its_tests_together_and_migrates_the_rest(monkeypatch):
    tests = IMPORT + (
        "import net\ndef test_a(x):\n    while tf.Session().run(x) and tf.layers.dense(x, 2):\n        pass\n"
        "def test_b():\n    tf.Session().run(net.f(1.))\n"
    )
    sources = {"net_test.py": tests, "net.py": IMPORT + "def f(x):\n    return tf.log(x)\n"}
    assert not any("test_b" in finding.message for finding in migrate(sources).findings)
    monkeypatch.setattr(left_out, "_TOO_LARGE_FOR_TESTS", 0)
    migration = migrate(sources)
    assert any(
        "test_b" in finding.message and "too large" in finding.message for finding in migration.findings
    )
    assert "tf.math.log" in migration.outputs["net.py"]


HELD_UP = "    while tf.Session().run(x) and tf.layers.dense(x, 2):\n        pass\n"
PLAIN = "def plain(x):\n    return tf.log(x)\n"


def left_in(migration):
    found = (re.match(r"nothing here calls (\w+)", finding.message) for finding in migration.findings)
    return sorted(match[1] for match in found if match)


def test_a_costly_refusal_takes_its_callers_with_it_at_once(monkeypatch, analyses):
    chain = "".join(f"def f{n}(x):\n    f{n + 1}(x)\n" for n in range(8))
    sources = {"m.py": IMPORT + PLAIN + chain + "def f8(x):\n" + HELD_UP}
    one_by_one = migrate(sources)
    assert len(analyses) > 8 and left_in(one_by_one) == [f"f{n}" for n in range(9)]
    analyses.clear()
    monkeypatch.setattr(left_out, "_SPENT_FOR_HASTE", 0)
    assert migrate(sources) == one_by_one and len(analyses) < 4


def test_a_helper_that_only_its_test_holds_up_is_migrated(monkeypatch):
    helper = "def count(make):\n    while make() and tf.layers.dense(tf.ones([1, 2]), 2):\n        pass\n"
    helper += "def other():\n    count(lambda: False)\n"
    test = "import net\ndef test():\n    net.count(lambda: tf.Session().run(tf.random_normal([])))\n"
    test += "    assert net.other\n"  # so that the test is followed first
    sources = {"net.py": IMPORT + helper, "net_test.py": IMPORT + test}
    monkeypatch.setattr(left_out, "_SPENT_FOR_HASTE", 0)
    assert left_in(migrate(sources)) == ["test"]


@pytest.mark.parametrize(
    ("limit", "left"), [("_SPENT_FOR_RUNNERS", ["bad", "show"]), ("_SPENT_FOR_ALL", ["bad", "plain", "show"])]
)
def test_past_its_budget_a_program_leaves_more_of_what_nothing_calls(monkeypatch, limit, left):
    library = IMPORT + PLAIN + "def bad(x):\n" + HELD_UP
    library += "def show():\n    print(tf.Session().run(tf.log(2.)))\ndef f(x):\n    return tf.rsqrt(x)\n"
    sources = {"net.py": library, "train.py": SCRIPT.format(module="net", function="f")}
    assert left_in(migrate(sources)) == ["bad"]
    monkeypatch.setattr(left_out, limit, 0)
    migration = migrate(sources)
    assert left_in(migration) == left and "tf.math.rsqrt" in migration.outputs["net.py"]
    assert [entry.runs for entry in migration.entry_points] == [True]
    assert not migrate(sources | migration.outputs).outputs


def test_a_script_migrates_though_its_library_is_too_large_to_follow(monkeypatch, analyses):
    library = IMPORT + "def f(x):\n    return tf.rsqrt(x)\ndef long(x):\n" + "    x = tf.log(x)\n" * 200
    tests = {f"test_{n}.py": "import net\ndef test():\n    net.long(1.)\n" for n in range(16)}
    sources = {"net.py": library, "train.py": SCRIPT.format(module="net", function="f"), **tests}
    monkeypatch.setattr(interpreter, "_MAX_SITES_IN_ALL", 150)
    migration = migrate(sources)
    assert left_in(migration) == ["long"] and "tf.math.rsqrt" in migration.outputs["net.py"]
    assert {finding.path for finding in migration.findings if "too many" in finding.message} == tests.keys()
    assert [entry.path for entry in migration.entry_points if entry.runs] == ["train.py"]
    assert len(analyses) < 6
