"""The cases of test_files. TF 1.15 and TF 2 both import this."""

import os

import numpy as np
import tensorflow as tf

# The saver's arguments, then the (file name, step) of each save; each inner list is one run of a program.
SAVES = {
    "rotating": ({"max_to_keep": 2}, [[("m", 1), ("m", 2), ("m", 2), ("m", 30)]]),
    "restarted": ({"max_to_keep": 1}, [[("m", 1), ("m", 2)], [("m", 3), ("m", 4)]]),
    "two_names": ({"max_to_keep": 2}, [[("best", None), ("last", 1), ("best", None), ("last", 2)]]),
    "keep_all": ({"max_to_keep": None}, [[("m", 1), ("m", 2)]]),
    "kept_by_age": ({"max_to_keep": 1, "keep_checkpoint_every_n_hours": 1e-12}, [[("m", 1), ("m", 2)]]),
    "padded": ({"pad_step_number": True, "save_relative_paths": True}, [[("m", 12)]]),
    "bare_folder": ({}, [[("", 5)]]),
}

ASSIGNMENT_MAPS = {
    "everything": {"/": "new/"},
    "one_scope": {"net/": "new/net/"},
    "one_name": {"net/w": "new/net/w"},
}

MERGES = [(), ("summaries", "tower_1"), ("extra",)]


def create_variables(get_variable, seed):
    random = np.random.RandomState(seed)
    values = {
        "net/w": random.randn(3, 2).astype(np.float32),
        "net/v1.Scale": random.randn(2),
        "count": np.int64(seed),
    }
    return [get_variable(name, initializer=value, trainable=False) for name, value in values.items()]


def save_all(case, saver_class, *session):
    """The paths that the saves returned, then the files and the state that they left."""
    arguments, runs = SAVES[case]
    os.mkdir(case)
    paths = []
    for saves in runs:
        saver = saver_class(**arguments)
        paths += [saver.save(*session, os.path.join(case, name), step) for name, step in saves]
    with open(os.path.join(case, "checkpoint")) as state:
        return paths, sorted(os.listdir(case)), state.read(), tf.train.latest_checkpoint(case)


def create_summaries(summary, name_scope):
    values = tf.reshape(tf.range(24.0) / 24, [2, 3, 4, 1])
    summary("scalar")("loss", 1.5)
    summary("scalar")("loss", tf.constant(2))
    summary("scalar")("w:0 (norm)", 3.0, family="norms")
    summary("scalar")("elsewhere", 4.0, collections=["extra"])
    with name_scope("tower_1"):
        summary("histogram")("values", values)
        summary("image")("pictures", values, max_outputs=2)
    summary("audio")("sound", tf.reshape(values, [1, 24]), 8000)
    summary("text")("note", tf.constant("hello"))
