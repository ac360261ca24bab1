"""A short run of benchmarks/safety.py's fuzz."""

import pytest

from tests import fuzzing
from tests.harness import PROGRAMS, read_sources

NAMES = ["session_gan", "slim_batchnorm_resnet", "estimator_cnn", "tutorial_feed"]


@pytest.mark.parametrize("seed", range(24))
def test_a_mutated_program_loses_no_byte_and_shows_no_traceback(tmp_path, seed):
    files = {path: text.encode() for path, text in read_sources(PROGRAMS / NAMES[seed % len(NAMES)]).items()}
    fuzzing.assert_nothing_lost(tmp_path, fuzzing.mutated(files, seed))
