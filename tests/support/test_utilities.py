"""The MNIST reader, HParams and slim's reports, against TF 1.15's."""

import gzip
import json
import struct
import subprocess
import types

import numpy as np
import pytest
import tensorflow as tf
from tensorboard.compat.proto.summary_pb2 import Summary

from tests.support import utility_scenarios
from tests.support.tf1_process import tf1_environment
from transforms.support import hparams, keras_utils, mnist, seeds, slim_reports, variables, vocabulary
from transforms.support.store import LayerStore


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mnist")
    random = np.random.RandomState(0)
    for part, count in (("train", 12), ("t10k", 5)):
        for kind, shape, limit in (("images", (count, 8, 9), 256), ("labels", (count,), 10)):
            header = struct.pack(f">{len(shape) + 1}I", 2048 + len(shape), *shape)
            content = header + random.randint(limit, size=shape, dtype=np.uint8).tobytes()
            (folder / f"{part}-{kind}-idx{len(shape)}-ubyte.gz").write_bytes(gzip.compress(content))
    return folder


@pytest.fixture(scope="module")
def expected(tf1_python, folder):
    command = [tf1_python, "-I", utility_scenarios.__file__, folder]
    done = subprocess.run(command, env=tf1_environment(), capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-3000:]
    return json.loads(done.stdout.splitlines()[-1])


@pytest.fixture
def api():
    parts = (hparams, keras_utils, mnist, seeds, slim_reports, variables, vocabulary)
    names = {name: value for part in parts for name, value in vars(part).items()}
    with LayerStore():
        yield types.SimpleNamespace(
            **names, tags=lambda summaries: [Summary.FromString(s.numpy()).value[0].tag for s in summaries]
        )
    tf.random.set_seed(None)


@pytest.mark.parametrize("scenario", utility_scenarios.SCENARIOS)
def test_a_helper_gives_what_tf1_gave(scenario, api, folder, expected):
    assert scenario(api, str(folder)) == expected[scenario.__name__]


def test_only_missing_mnist_files_are_fetched(folder, tmp_path, capsys):
    options = {"validation_size": 2, "source_url": f"{folder.as_uri()}/"}
    assert mnist.read_mnist(tmp_path / "new", **options).train.num_examples == 10
    assert capsys.readouterr().out.count("downloaded") == 4
    (tmp_path / "new" / "t10k-labels-idx1-ubyte.gz").unlink()
    assert mnist.read_mnist(tmp_path / "new", **options).test.num_examples == 5
    assert capsys.readouterr().out.count("downloaded") == 1


def test_a_file_of_another_kind_is_reported(folder, tmp_path):
    (tmp_path / "train-images-idx3-ubyte.gz").write_bytes(gzip.compress(b"<html>"))
    with pytest.raises(ValueError, match="not an MNIST file of images"):
        mnist.read_mnist(tmp_path, source_url=f"{folder.as_uri()}/")
