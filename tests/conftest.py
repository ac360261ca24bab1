import os
from pathlib import Path

import pytest

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")


@pytest.fixture(scope="session")
def tf1_python() -> Path:
    """An interpreter with real TensorFlow 1.15.5: TFLIFT_TF1_PYTHON, or the one that tflift builds."""
    if given := os.environ.get("TFLIFT_TF1_PYTHON"):
        return Path(given)
    from migrate.environment import reference_python

    return reference_python()
