"""A notebook is verified as its cells, run from top to bottom."""

from migrate import api
from tests.notebooks import notebook, saved
from tests.test_notebooks import CELLS, MODEL
from tests.trees import write_tree
from tests.verify.conftest import edit


def test_a_notebook_with_a_linked_module_is_verified_before_and_after_apply(project, verify):
    write_tree(project / "lab", {"fit.ipynb": saved(notebook(CELLS)), "net.py": MODEL})
    (project / "lab/model.py").symlink_to("net.py")
    assert verify("lab/fit.ipynb").report["verdict"] == "equivalent"
    api.plan("lab/fit.ipynb").apply()
    edit(project / "lab/fit.ipynb", ") - 3", ") - 4")
    assert verify("lab/fit.ipynb").report["verdict"] == "diverged"
