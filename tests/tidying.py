"""Runs the tidying alone, on text that stands for the rewriter's."""

from textwrap import dedent

from transforms.analysis.project import Project, parse
from transforms.options import FAITHFUL
from transforms.refine import tidy
from transforms.refine.draft import Draft


def tidied(rewritten, original="pass\n", **others):
    def project(text):
        texts = {"train": text, **others}
        return Project(parse(f"{name}.py", dedent(source).lstrip("\n")) for name, source in texts.items())

    draft = Draft(project(rewritten), project(original), {"train.py"}, FAITHFUL, is_complete=True)
    for refinement in tidy.REFINEMENTS:
        refinement(draft)
    return draft.project.modules["train.py"].text
