import json
import pickle
import subprocess
from pathlib import Path

import pytest

from tests.api.cases import CASES
from tests.api.tables import BY_NAME, IDIOMS, private_names, spellings
from tests.support.tf1_process import tf1_environment


@pytest.fixture(scope="session")
def tf1(tf1_python, tmp_path_factory):
    """Gives the answers of `tf1_side.py`."""
    folder = tmp_path_factory.mktemp("tf1")
    questions = {
        "parameters": sorted({spelling for name in BY_NAME for spelling in spellings(name)}),
        "called_alike": private_names(),
        "values": list(CASES.values()),
        "programs": list(IDIOMS.values()),
    }
    (folder / "questions").write_text(json.dumps(questions))
    command = [tf1_python, "-B", "-m", "tests.api.tf1_side", folder / "questions", folder / "answers"]
    result = subprocess.run(
        command, cwd=Path(__file__).parents[2], env=tf1_environment(), capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr[-3000:]
    return pickle.loads((folder / "answers").read_bytes())
