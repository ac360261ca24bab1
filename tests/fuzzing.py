"""Mutates real programs, and checks that applying and undoing their migration loses nothing."""

import ast
import keyword
import random
import re
import warnings

from click.testing import CliRunner

from migrate.cli import main
from migrate.files import decode_source
from tests import forms
from tests.notebooks import cells_of_script, notebook, saved
from tests.trees import snapshot, write_tree
from transforms.legacy.parsing import PARSE_ERRORS, parse_any
from transforms.syntax import blocks_of

JUNK = [
    b"\0",
    b"\xff",
    b"\r",
    b"\f",
    b"\t",
    b"\\",
    b"(",
    b'"""',
    b"\xef\xbb\xbf",
    b"\n<<<<<<< HEAD\n",
    b"\x01",
]
VALUES = ["None", "0", "''", "[]", "{}", "()", "...", "(lambda: 0)", "unknown", "unknown()", "tf", "f'{0}'"]
WRAPPERS = [
    "if unknown:",
    "for _ in range(2):",
    "while unknown:",
    "with unknown:",
    "def inner():",
    "class Inner:",
]


def damaged_bytes(raw, choices):
    at = choices.randrange(len(raw) + 1)
    ending = choices.choice([choices.choice(JUNK) + raw[at:], raw[at + choices.randint(1, 40) :], b""])
    return raw[:at] + ending


def _statement(text, choices):
    """Deletes, repeats, moves or nests one."""
    lines = text.split("\n")
    statement = choices.choice([node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.stmt)])
    first, last, indent = statement.lineno - 1, statement.end_lineno, " " * statement.col_offset
    own = lines[first:last]
    nested = [f"  {line}" for line in own]
    lines[first:last] = choices.choice(
        [
            [f"{indent}pass"],
            own * 2,
            [indent + choices.choice(WRAPPERS), *nested],
            [f"{indent}try:", *nested, f"{indent}except Exception:", f"{indent}  pass"],
            own if blocks_of(statement) else [*lines[last : last + 1], *own],
        ]
    )
    return "\n".join(lines)


def _expression(text, choices):
    """Replaces one by a value, by another of the file's, or by a wrapping of itself."""
    nodes = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.expr)]
    node, other = choices.choice(nodes), choices.choice(nodes)
    own = ast.unparse(node)
    wrapped = [f"[{own}]", f"*{own}", f"({own} if unknown else None)", f"(held := {own})", f"({own})"]
    new = choices.choice([choices.choice(VALUES), ast.unparse(other), choices.choice(wrapped)])
    lines = text.encode().split(b"\n")
    head, tail = lines[node.lineno - 1][: node.col_offset], lines[node.end_lineno - 1][node.end_col_offset :]
    lines[node.lineno - 1 : node.end_lineno] = [head + new.encode() + tail]
    return b"\n".join(lines).decode()


def _arguments(text, choices):
    """Drops the arguments of a call from some point on."""
    call = choices.choice([node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Call)])
    old = ast.get_source_segment(text, call)
    call.args, call.keywords = call.args[: choices.randint(0, len(call.args))], []
    return text.replace(old, ast.unparse(call), 1)


def _name(text, choices):
    words = [word for word in re.finditer(r"\b[A-Za-z_]\w*", text) if not keyword.iskeyword(word[0])]
    word = choices.choice(words)
    return text[: word.start()] + choices.choice(words)[0] + text[word.end() :]


def mutated(files, seed):
    """One of the files, a dict of bytes by path, with a few changes to its code, and maybe to its form."""
    choices = random.Random(seed)
    path = choices.choice(sorted(path for path, raw in files.items() if b"tensorflow" in raw))
    raw = files[path]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            text = parse_any(path, decode_source(path, raw).text).module.text
            for _ in range(choices.randint(1, 4)):
                edited = choices.choice([_statement, _expression, _expression, _arguments, _name])(
                    text, choices
                )
                text = edited if _compiles(edited) else text
            form = choices.randrange(10)
            text = choices.choice(list(forms.LAYOUTS.values()))(text) if form < 2 else text
            raw = choices.choice(list(forms.ENCODINGS.values()))(text) if form == 2 else text.encode()
            if form == 3:
                path, raw = path.removesuffix(".py") + ".ipynb", saved(notebook(cells_of_script(text)))
        except (*PARSE_ERRORS, IndexError):  # not a file that these mutations can take
            pass
    return {**files, path: damaged_bytes(raw, choices) if choices.randrange(5) == 0 else raw}


def _compiles(text):
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            compile(text, "", "exec", dont_inherit=True)
    except PARSE_ERRORS:
        return False
    return True


def assert_nothing_lost(root, files):
    """Returns what `apply` printed."""

    def tflift(*arguments):
        result = CliRunner().invoke(main, arguments, catch_exceptions=False, env={"TFLIFT_DEBUG": ""})
        assert "Traceback" not in result.stderr and "Error: tflift failed" not in result.stderr, result.stderr
        return result

    before = snapshot(write_tree(root, files))
    applied = tflift("apply", str(root))
    assert applied.exit_code in (0, 1, 2)
    changed = [path for path, raw in files.items() if (root / path).read_bytes() != raw]
    for path in changed:
        assert not re.search(rf"(^|/){re.escape(path)}:\d+:\d+: E00[12]", applied.stderr, re.MULTILINE)
        assert _compiles(decode_source(path, (root / path).read_bytes()).text), path
    if changed:
        assert tflift("undo", str(root)).exit_code == 0
    assert snapshot(root) == before
    return applied.stderr
