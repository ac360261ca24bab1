"""tflift as a user installs it, outside the checkout. The dependencies are borrowed from this environment."""

import os
import shutil
import site
import subprocess
import sys
from pathlib import Path

import pytest

from tests.review.projects import sources
from tests.trees import write_tree

CHECKOUT = Path(__file__).parents[1]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-index", "--no-deps", "--no-build-isolation"]


def run(*command, cwd=None, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | variables
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository with what the package is built from."""
    folder = tmp_path_factory.mktemp("repository")
    for name in ("migrate", "transforms"):
        shutil.copytree(CHECKOUT / name, folder / name)
    for name in (".gitignore", "README.md", "pyproject.toml", "tflift.py"):
        shutil.copy(CHECKOUT / name, folder)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for arguments in (["init"], ["add", "."], ["commit", "--no-verify", "--message", "All"]):
        run(*git, *arguments, cwd=folder)
    return folder


def environment_with(source, folder):
    """Returns its site-packages."""
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    [packages] = folder.glob("lib/*/site-packages")
    # Python reads no .pth file in a folder that one names, so the editable tflift stays out of sight.
    write_tree(packages, {"borrowed.pth": "\n".join(site.getsitepackages())})
    run(folder / "bin/python", *PIP[1:], "install", "--ignore-installed", "--no-compile", *OFFLINE, source)
    return packages


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_tflift_migrates_and_verifies_beside_modules_of_the_same_names(
    repository, tmp_path, tf1_python, origin
):
    source = f"git+{repository.as_uri()}"
    if origin == "wheel":
        run(
            *PIP, "wheel", *OFFLINE, "--wheel-dir", tmp_path, shutil.copytree(repository, tmp_path / "source")
        )
        [source] = tmp_path.glob("*.whl")
    packages = environment_with(source, tmp_path / "environment")
    for name in ("migrate", "transforms"):
        shipped = {
            path: content for path, content in sources(CHECKOUT / name).items() if "__pycache__" not in path
        }
        assert sources(packages / name) == shipped

    train = (CHECKOUT / "samples/quickstart/train.py").read_text()
    train = train.replace(
        "\nBATCH_SIZE = 64", "import migrate\nimport transforms\n\nBATCH_SIZE = migrate.SIZE"
    )
    own = {"migrate.py": "SIZE = 64\n", "transforms.py": "import tensorflow as tf\nsquash = tf.nn.tanh\n"}
    project = write_tree(
        tmp_path / "project", {"train.py": train.replace("tf.nn.tanh", "transforms.squash"), **own}
    )
    tools, in_project = tmp_path / "environment/bin", {"cwd": project, "PYTHONPATH": str(project)}

    assert "+import tf2_support" in run(tools / "python", "-m", "tflift", "diff", ".", **in_project)
    run(tools / "tflift", "apply", ".", **in_project)
    assert "GradientTape" in (project / "train.py").read_text()
    if origin == "wheel":  # both have installed the same bytes, and a verification is slow
        verify = ["verify", "train.py", "--steps", "2", "--tf1-python", tf1_python]
        assert "equivalent" in run(tools / "tflift", *verify, **in_project).lower()
