"""Runs the steps outside TensorFlow by themselves."""

from textwrap import dedent

from transforms.analysis.project import Project
from transforms.legacy.parsing import parse_any
from transforms.legacy.upgrade import package_breakages, upgrade_packages, upgrade_python

PYTHON_2 = "print 'two'\n"


def upgraded(files, *, as_reference=False):
    """The texts and findings of a program whose entry module is `main.py`."""
    parsed = {path: parse_any(path, dedent(text)) for path, text in files.items()}
    program = Project((each.module for each in parsed.values()), started=["main.py"])
    upgrade = upgrade_python(program, parsed, as_reference=as_reference)
    texts = {path: module.text for path, module in upgrade.project.modules.items()}
    texts |= upgrade_packages(upgrade.project, list(texts))
    return texts, [*upgrade.findings, *package_breakages(upgrade)]


def converted(text, *, as_python2=False):
    """With `as_python2`, a last line makes it evident which Python this is."""
    texts, _ = upgraded({"main.py": dedent(text) + "\n" + PYTHON_2 * as_python2})
    return texts["main.py"].removesuffix("print('two')\n").removesuffix("\n")


def warnings_of(text):
    return [(finding.line, finding.code.value) for finding in upgraded({"main.py": text})[1]]
