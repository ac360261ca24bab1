"""Python 2 becomes Python 3 with the same meaning, and nothing else moves."""

import subprocess
import sys
from pathlib import Path

import pytest

from migrate import api
from tests.legacy.upgrading import PYTHON_2, converted, upgraded, warnings_of
from tests.test_engine import TRAINS
from tests.trees import write_tree
from transforms.engine import migrate
from transforms.findings import Code

SYNTAX = {
    "print a, b  # both": "print(a, b)  # both",
    "print 'a',": "print('a', end=\" \")",
    "print >>f, a": "print(a, file=f)",
    "print >> f": "print(file=f)",
    "print ('%d') % a": "print(('%d') % a)",
    "if a: print b; print": "if a: print(b); print()",
    "print a, \\\n  b": "print(a, \\\n  b)",
    "print '''a\n`b` <> 010'''": "print('''a\n`b` <> 010''')",
    "exec code in a, b": "exec(code, a, b)",
    "x = `a` + `b, `c``": "x = repr(a) + repr((b, repr(c)))",
    "try: pass\nexcept (A, B), e: pass": "try: pass\nexcept (A, B) as e: pass",
    "raise A, 'b' % c": "raise A('b' % c)",
    "raise A, (b, c)": "raise A(b, c)",
    "raise A, b, c": "raise A(b).with_traceback(c)",
    "def f(a, (b, c)=d):\n  'doc'\n  return b": "def f(a, b_c=d):\n  'doc'\n  b, c = b_c\n  return b",
    "f(key=lambda (k, (v, w)): (w.k, k), k=k)": "f(key=lambda k_v_w: (k_v_w[1][1].k, k_v_w[0]), k=k)",
    "x = 0755, 10L, 0xFFL, 00, 0.5, 010.5, 1 <> 2": "x = 0o755, 10, 0xFF, 00, 0.5, 010.5, 1 != 2",
    r"x = ur'\d', ur'\d\u00e9', 'C:\users'": r"x = r'\d', '\\d\u00e9', 'C:\\users'",
    "if a:\n        b\n        c\n\td": "if a:\n        b\n        c\n        d",
    "if a:\n\tb\n\tc\n        d": "if a:\n\tb\n\tc\n\td",
    "f(async=True)": "f(async_=True)",
}

REMNANTS = {
    "for i in xrange(3): raw_input()": "for i in range(3): input()",
    "isinstance(a, (int, long)), unicode(a)": "isinstance(a, int), str(a)",
    "x = not a.has_key(b or c), 1 + a.has_key(b)": "x = ((b or c) not in a), 1 + (b in a)",
    "for k, v in a.iteritems(): a.iterkeys().next()": "for k, v in a.items(): next(iter(a.keys()))",
    "x = reduce(f, a)": "from functools import reduce\nx = reduce(f, a)",
    "import cPickle\ncPickle.dumps(a)": "import pickle\npickle.dumps(a)",
    "import os, Queue\nqueue = Queue.Queue()": "import os, queue as Queue\nqueue = Queue.Queue()",
    "import cPickle as p\np.load(open(a))": 'import pickle as p\np.load(open(a, "rb"), encoding="latin1")',
    "from itertools import izip, chain\nizip(a)": "from itertools import chain\nzip(a)",
    "import urllib\nurllib.urlretrieve(a)": (
        "import urllib.request\nimport urllib\nurllib.request.urlretrieve(a)"
    ),
    "import sys\nreload(sys)  # why\nsys.setdefaultencoding('utf8')\nsys.maxint": (
        "import sys\n# why\nsys.maxsize"
    ),
    "a.sort(cmp=f)": "import functools\na.sort(key=functools.cmp_to_key(f))",
    "x = map(int, a)\ny = x[0] / 2.0": "x = list(map(int, a))\ny = x[0] / 2.0",
    "import random\nx = range(3)\nrandom.shuffle(x)": "import random\nx = list(range(3))\nrandom.shuffle(x)",
    "import random\nrandom.sample(set(a) - b, 1)": "import random\nrandom.sample(tuple(set(a) - b), 1)",
    "from collections import Iterable, deque": (
        "from collections.abc import Iterable\nfrom collections import deque"
    ),
    "import random\nrandom.randint(0, 1e6)": "import random\nrandom.randint(0, int(1e6))",
    "def f():\n    a = 1\n    global a\n    g(a)": "def f():\n    global a\n    a = 1\n    g(a)",
    "import time\ntime.clock()": "import time\ntime.process_time()",
}

UNCHANGED = [
    "from six.moves import xrange\nxrange(3)",
    "import six\nsix.iteritems(a)",
    "try:\n    import cPickle as pickle\nexcept ImportError:\n    import pickle",
    "import sys\nif sys.version_info[0] == 2:\n    text = unicode\nx = 1 / 2",
    "def f(long, file): return long + file(1)",
    "class A:\n    def has_key(self, k): pass\nA().has_key(1)",
    "x = zip(a, b); y = 1 / 2; print(x, y)",
]

ONLY_IN_PYTHON_2 = {
    "f(zip(a, b), a.keys(), sorted(a.keys()))": "f(list(zip(a, b)), list(a.keys()), sorted(a.keys()))",
    "for k in a.keys(): del a[k]": "for k in list(a.keys()): del a[k]",
    "for k in a.keys(): a[k] = 1": "for k in a.keys(): a[k] = 1",
    "map(f, a)": "list(map(f, a))",
    "x = input(), raw_input()": "x = eval(input()), input()",
    "#!/usr/bin/env python2.7": "#!/usr/bin/env python3",
    "class A:\n  def next(self): pass": "class A:\n  def next(self): pass\n\n  __next__ = next",
    "class A(B):\n  x = 1\n  __metaclass__ = M": "class A(B, metaclass=M):\n  x = 1",
    "import csv\nwith open(a, 'rb') as f: csv.reader(f)": "import csv\nwith open(a, 'r') as f: csv.reader(f)",
}


@pytest.mark.parametrize(("old", "new"), [*SYNTAX.items(), *REMNANTS.items()])
def test_old_code_is_rewritten_once(old, new):
    assert converted(old) == new
    assert converted(new) == new


@pytest.mark.parametrize("text", UNCHANGED)
def test_code_that_allows_for_python_3_is_left_alone(text):
    assert converted(text) == text


@pytest.mark.parametrize(("old", "new"), ONLY_IN_PYTHON_2.items())
def test_what_both_run_changes_only_in_a_python_2_program(old, new):
    assert converted(old, as_python2=True) == new


@pytest.mark.parametrize(
    "text",
    [
        "x = len(a) / 2",
        "n = 7\nn /= 2",
        "def half(n): return n / 2\nhalf(3); half(a.shape[0])",
        "flags.DEFINE_integer('size', 4, '')\nx = FLAGS.size / 3",
        "parser.add_argument('--batch-size', type=int)\nx = 100 / args.batch_size",
        "for i, _ in enumerate(a): f(i / 2)",
        "steps = a / b\nfor _ in range(steps + 1): pass",
        "x = a[:n / 2]",
    ],
)
def test_a_division_of_integers_rounds_down(text):
    assert converted(text, as_python2=True) == text.replace("/", "//")
    assert warnings_of(f"{text}\n{PYTHON_2}") == []


@pytest.mark.parametrize(
    "text",
    [
        "x = a / 2.0 / b",
        "import numpy as np\nx = np.mean(a) / b, np.zeros(3) / 2",
        "total = 0\nfor a in b: total += float(a)\nx = total / len(b)",
        "from __future__ import division\nx = 1 / 2",
        "x = int(a / b)",
    ],
)
def test_any_other_division_that_means_the_same_stays(text):
    assert converted(text, as_python2=True) == text
    assert warnings_of(f"{text}\n{PYTHON_2}") == []


@pytest.mark.parametrize(
    "text",
    [
        "x = a / 2",
        "def half(n): return n / 2\nhalf(3); half(3.0)",
        "def half(n): return n / 2\nhalf(3); apply_to_all(half)",
        "x = a[0] / 2\na = [1, 2]\na[0] = 0.5",
        "x = total / 2\ntotal = 0\ntotal += f()",
    ],
)
def test_a_division_that_cannot_be_told_is_reported(text):
    assert converted(text, as_python2=True) == text
    assert warnings_of(f"{text}\n{PYTHON_2}") == [(1, "W212")]


@pytest.mark.parametrize(
    ("text", "division", "is_reported"),
    [
        ("xrange(3)", "//", False),
        ("def unused(): xrange(3)", "/", False),
        ("xrange(3); f'{a}'", "/", False),
        ("if a: xrange(3)", "/", True),
        ("print('%d') % 3", "/", True),
        ("import six; xrange(3)", "/", True),
    ],
)
def test_a_remnant_proves_python_2_only_if_python_3_would_have_met_it(text, division, is_reported):
    texts, findings = upgraded({"main.py": f"import half\n{text}\n", "half.py": "x = 1 / 2\n"})
    assert (texts["half.py"], bool(findings)) == (f"x = 1 {division} 2\n", is_reported)


@pytest.mark.parametrize("text", ["round(a)", "a.decode('utf-8')", "[i for i in a]; f(i)", "map(None, a, b)"])
def test_other_changes_of_meaning_are_reported(text):
    assert warnings_of(f"{text}\n{PYTHON_2}") == [(1, "W213")]


def test_imports_of_siblings_become_relative():
    package = {"nets/__init__.py": "", "nets/b.py": "", "nets/a.py": "import b, os\nfrom b import *\n"}
    texts, _ = upgraded({"main.py": "from nets import a\n", **package})
    assert texts["nets/a.py"] == "from . import b\nimport os\nfrom .b import *\n"


def test_findings_keep_the_lines_of_the_users_file():
    old = "def f((a, b)):\n    print reduce(a, b) / 2\n" + TRAINS + "tf.contrib.kafka.KafkaDataset([])\n"
    findings = migrate({"train.py": old}).findings
    assert [(f.line, f.code) for f in findings] == [(2, Code.PYTHON2_DIVISION), (12, Code.UNSUPPORTED_API)]


def test_only_the_files_that_a_program_needs_are_converted():
    migration = migrate({"train.py": "import used\n" + TRAINS, "used.py": PYTHON_2, "other.py": PYTHON_2})
    assert set(migration.outputs) == {"train.py", "used.py", "tf2_support.py"}
    assert [(f.path, f.code) for f in migration.findings] == [("other.py", Code.PYTHON2_UNNEEDED)]


def test_the_reference_divides_as_python_2_did(tmp_path):
    script = "import sums\nprint sums.results\nif not sums:\n    import tensorflow as tf\n"
    sums = (
        "import numpy as np\nx = np.array([7, -7])\ny = x\ny /= 2\n"
        "results = [a / 2 / 1 for a in eval('7, -7, 7.0')] + x.tolist() + (x / 2.0).tolist()\n"
    )
    write_tree(tmp_path, {"train.py": script, "sums.py": sums})
    for path, content in api.python3_sources(tmp_path / "train.py").items():
        Path(path).write_bytes(content)
    output = subprocess.run(
        [sys.executable, tmp_path / "train.py"], capture_output=True, text=True, check=True
    )
    assert output.stdout == "[3, -4, 3.5, 3, -4, 1.5, -2.0]\n"


def test_a_python_3_program_is_its_own_reference(tmp_path):
    write_tree(tmp_path, {"train.py": TRAINS + "import time\nprint(time.clock() / 2)\n"})
    assert api.python3_sources(tmp_path / "train.py") == {}
