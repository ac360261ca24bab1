"""Classifies the public names of TF 1.15. `python -m tests.api.coverage` updates docs/api.md."""

import collections
import json
import os
import re
import subprocess
from pathlib import Path

from migrate.environment import child_variables, reference_python
from transforms import api
from transforms.api.rows import Kind

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs" / "api.md"
CLASSES = ("Unchanged", "Renamed", "Rewritten", "Refused")

# Modules that may be refused as a whole. Anywhere else, a refusal has to name its symbol.
_EXOTIC = """autograph distribute.cluster_resolver estimator.tpu.experimental keras.applications
    keras.callbacks keras.mixed_precision keras.optimizers.schedules keras.wrappers
    layers.experimental lite profiler random.experimental raw_ops resource_loader
    saved_model.main_op test tpu user_ops xla
    contrib.learn.datasets contrib.learn.graph_actions contrib.learn.head contrib.learn.io
    contrib.learn.learn_runner contrib.learn.models contrib.learn.monitors contrib.learn.ops
    contrib.learn.preprocessing contrib.learn.utils contrib.losses.metric_learning contrib.tpu.profiler"""
_EXOTIC_PREFIXES = tuple(f"tf.{module}." for module in _EXOTIC.split())
_FAMILIES = {
    "tf.nn, tf.layers, tf.losses, tf.metrics, tf.initializers": "nn layers losses metrics initializers",
    "tf.train, tf.summary": "train summary",
    "tf.math, tf.linalg, tf.signal, tf.random, tf.distributions": """math linalg signal spectral bitwise
        random distributions quantization""",
    "tf.image, tf.strings, tf.sparse, tf.ragged": "image audio strings sparse ragged sets manip dtypes",
    "tf.data, tf.io, tf.queue, tf.lookup": "data io gfile python_io queue lookup",
    "tf.estimator, tf.feature_column": "estimator feature_column",
    "tf.keras": "keras",
    "tf.saved_model, tf.graph_util": "saved_model graph_util",
    "tf.flags, tf.logging, tf.errors, tf.debugging": "app flags logging errors debugging",
    "tf.raw_ops": "raw_ops",
}
_FAMILY_OF = {module: family for family, modules in _FAMILIES.items() for module in modules.split()}
_TAKEN_BY_PASSES = (Kind.ESTIMATOR, Kind.GRAPH, Kind.METRIC, Kind.QUEUE)
_LEAST_LISTED = 15


def _path(name):
    return "tensorflow" + name.removeprefix("tf")


def classify(name):
    """One of CLASSES, or None."""
    row = api.find(_path(name))
    if row is None:  # a class whose members have rows, such as tf.GraphKeys
        return "Rewritten" if api.is_namespace(_path(name)) else None
    if row.advice and not (row.target or row.rewrite or row.kind in _TAKEN_BY_PASSES):
        return "Refused" if api.has_own_row(_path(name)) or row.name.startswith(_EXOTIC_PREFIXES) else None
    if row.rewrite or row.kind is Kind.STRUCTURE or not row.target or "tf2_support" in row.target:
        return "Rewritten"
    return "Unchanged" if row.target == name and not row.renames else "Renamed"


def _family(name):
    _, module, *rest = name.split(".")
    if module == "contrib":
        return f"tf.contrib.{rest[0]}" if rest[0] in ("slim", "layers", "learn") else "The rest of tf.contrib"
    return _FAMILY_OF.get(module, "Other modules") if rest else "Top level"


def _table(header, lines):
    rows = [header, ["---"] * len(header), *lines]
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in rows).replace(" --- ", "---")


def _counts(names):
    counts = collections.Counter((_family(name), classify(name)) for name in names)
    families = ["Top level", *_FAMILIES, "Other modules"]
    families += [*(f"tf.contrib.{name}" for name in ("slim", "layers", "learn")), "The rest of tf.contrib"]
    lines = [[family, *(counts[family, kind] for kind in CLASSES)] for family in families]
    totals = [sum(counts[family, kind] for family in families) for kind in CLASSES]
    return _table(["Family", *CLASSES], [*lines, [f"All {len(names)}", *totals]])


def _refusals(names):
    by_advice = collections.defaultdict(list)
    for name in sorted(names):
        if classify(name) == "Refused":
            by_advice[api.find(_path(name)).advice].append(name)
    lines = []
    for advice, refused in by_advice.items():
        if len(refused) >= _LEAST_LISTED:
            modules = collections.Counter(name.rpartition(".")[0] for name in refused)
            lines.append([f"`{modules.most_common(1)[0][0]}`", len(refused), advice[0].upper() + advice[1:]])
    return _table(["Mostly in", "Names", "Advice"], sorted(lines))


def updated(page, names):
    """The page, with the tables between its markers made from the rows."""
    for marker, table in (("counts", _counts(names)), ("refusals", _refusals(names))):
        start, end = f"<!-- {marker} -->\n", f"<!-- end of {marker} -->"
        page = re.sub(f"(?s){start}.*{end}", lambda _, text=start + table + end: text, page)
    return page


if __name__ == "__main__":
    python = os.environ.get("TFLIFT_TF1_PYTHON") or reference_python()
    command = [python, "-B", "-m", "tests.api.public_names"]
    listing = subprocess.run(command, cwd=ROOT, env=child_variables(), stdout=subprocess.PIPE, check=True)
    PAGE.write_text(updated(PAGE.read_text(), json.loads(listing.stdout.splitlines()[-1])))
