"""The constructs that a migration takes out and puts in, each with the reason in a sentence."""

from __future__ import annotations

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Reason:
    topic: str
    text: str


@dataclass(frozen=True)
class Construct:
    """`old` and `new` are patterns for a line that goes and a line that comes; either may be empty."""

    reason: Reason
    old: str
    new: str
    is_major: bool  # `scan` lists it

    def explains(self, old: str, new: str) -> bool:
        sides = ((self.old, old, new), (self.new, new, old))
        return any(p and re.search(p, has) and not _has_same(p, has, lacks) for p, has, lacks in sides)


def _has_same(pattern: str, line: str, other: str) -> bool:
    return all(found[0] in other for found in re.finditer(pattern, line))


def _major(topic: str, text: str, old: str, new: str = "") -> Construct:
    return Construct(Reason(topic, text), old, new, is_major=True)


def _minor(topic: str, text: str, old: str = "", new: str = "") -> Construct:
    return Construct(Reason(topic, text), old, new, is_major=False)


# The name of TensorFlow or slim, however it was imported; never tf2_support or keras.
_TF = r"\b(?!tf2_support|keras)\w+\."

CONSTRUCTS = (
    _minor("Imports", "They follow what the migrated code uses.", *[r"^\s*(from \S+ )?import .*"] * 2),
    _major(
        "Placeholders",
        "An input becomes a parameter of the steps, with a TensorSpec for its type and shape.",
        r"\.(sparse_)?placeholder\w*\(",
        r"\bTensorSpec\(",
    ),
    _major(
        "Sessions",
        "TF2 has none. Variables hold their own values, and steps are called directly.",
        r"\.(Interactive)?Session\(|ConfigProto|GPUOptions|gpu_options|\bsess\w*\.(close|as_default)\(",
    ),
    _minor("Session argument", "There is no session to hand on.", r"(^|[(,])\s*(self\.)?sess(ion)?\b(?!\.)"),
    _minor(
        "Initialization",
        "TF2 variables have their initial values from the start.",
        r"variables_initializer|initialize_(all|local)_variables|tables_initializer|\.run\(init\w*\)",
    ),
    _major(
        "Runs",
        "A run becomes a call of a step, which computes what it fetched and takes what it fed.",
        r"sess\w*\.run\((?!init\w*\)|.*initializ)|\.eval\(|\bfeed_dict\b",
    ),
    _minor(
        "Feeds",
        "Inputs are parameters now, so a feed is keyed by their names.",
        new=r"""feed\w* = \{["']|feed\w*\[(["']|\w+\.name\]|id\()|^\s*"\w+": """,
    ),
    _minor(
        "Step",
        "One tf.function for each set of fetches, with only the statements that they need.",
        new=r"@\w+\.function\b|tf2_support\.numpy_step",
    ),
    _minor("Handle", "Other methods reach this function through the object.", new=r"self\.(\w+) = \1$"),
    _minor("XLA", "Compiled, because of --xla.", new=r"jit_compile"),
    _minor("Shared", "Several steps call this, and find the same variables.", new=r"tf2_support\.shared\b"),
    _minor(
        "Tape", "TF2 differentiates only what a tape has recorded.", new=r"GradientTape\(|\btape\.watch\("
    ),
    _major(
        "Gradients",
        "They come from the tape, and the step applies them itself.",
        r"\.(minimize|compute_gradients|apply_gradients|gradients)\(|create_train_op|optimize_loss",
        r"\btape\.gradient\(|\btape=tape\b|\.apply_gradients\(",
    ),
    _major(
        "Optimizers",
        "A Keras optimizer with TF1's update rule and defaults. It is made once, outside the steps.",
        _TF + r"\w+Optimizer\b",
        r"keras\.optimizers\.[A-Z]\w+|tf2_support\.(Adam\w*|Ada\w+|Momentum|RMSProp|GradientDescent|Ftrl)\b",
    ),
    _major(
        "Schedules",
        "A LearningRateSchedule, read at the step that drove it.",
        r"train\.(\w+_decay\w*|piecewise_constant)\(",
        r"\.schedules\.\w+",
    ),
    _major(
        "Layers",
        "A Keras layer with TF1's defaults. Its variables keep their TF1 names.",
        _TF
        + r"layers\.\w+|\bslim\.(\w*conv\w*|fully_connected|batch_norm|\w+_pool2d|dropout|flatten|repeat)",
        r"keras\.layers\.\w+|tf2_support\.layer\(",
    ),
    _minor(
        "Model",
        "A class makes the layers once, and each call uses them.",
        new=r"class \w+\((keras|tf2_support)\.\w*(Model|Layer)\)|def call\(",
    ),
    _major(
        "Recurrent layers",
        "Cells keep TF1's equations and the layout of its weights.",
        _TF + r"\w*(RNN|LSTM|GRU)\w*Cell\b|" + _TF + r"\w*_rnn\(|" + _TF + "DropoutWrapper",
    ),
    _major(
        "Variables",
        "Each is created once, and keeps its TF1 name for checkpoints and for selection by name.",
        _TF + r"(get_variable|Variable|variable_scope|get_variable_scope|name_scope)\(|reuse_variables",
    ),
    _minor(
        "Initializers",
        "The same distribution as in TF1.",
        _TF + r"(?!\w*(variables|tables)_init)\w+_initializer\b",
    ),
    _major("Argument scopes", "Layers get the same defaults without slim.", _TF + r"(add_)?arg_scope\b"),
    _major(
        "Collections",
        "TF2 has no graph to hold them. Variables are looked up by name, and tensors last for one step.",
        _TF + r"(get_collection|add_to_collection|(trainable|global|all|local)_variables)\(|GraphKeys\.\w+",
    ),
    _major(
        "Control dependencies",
        "The order of the statements in a step takes their place.",
        r"control_dependencies\(|with_dependencies\(|" + _TF + r"(group|no_op)\(",
    ),
    _minor("Batch statistics", "Only steps that ran UPDATE_OPS apply them.", new=r"apply_updates\("),
    _minor(
        "Assignment", "It is a method of the variable, and runs where it stands.", _TF + r"assign\w*\((?=.*,)"
    ),
    _major(
        "Checkpoints",
        "Written with tf.train.Checkpoint. Those of TF1 can still be restored.",
        r"train\.Saver\(|assign_from_checkpoint|init_from_checkpoint",
    ),
    _major(
        "Summaries",
        "TF2 writes the same tags through its own summary API.",
        _TF + r"summary\.\w+|\.add_summary\(",
    ),
    _major(
        "Input pipelines",
        "A tf.data dataset, from which each step takes its batch.",
        r"make_\w+_iterator|\.get_next\(|input_producer|train\.(shuffle_)?batch\w*\(|queue_runners|Coordinator"
        r"|\bcoord\.\w+|\w+Reader\(",
    ),
    _major(
        "Training loops",
        "The loop is in plain view, and restores, saves and logs when TF1's did.",
        r"learning\.train\(|Monitored\w*Session|Supervisor\(|managed_session",
        r"tf2_support\.TrainingLoop",
    ),
    _major(
        "Estimators",
        "The model_fn becomes a model, and a trainer with a step and a loop for each mode.",
        r"\.estimator\.\w+|Estimator\(|EstimatorSpec|ModeKeys|def \w*model_fn\w*\(",
        r"class \w+\(tf2_support\.Trainer\)|def (train|eval|predict)_step\(self",
    ),
    _major("Metrics", "Their totals move only in the steps that updated them.", _TF + r"metrics\.\w+"),
    _minor("Graph", "Its variables live on by name; its ops are in the steps.", r"\.Graph\(|default_graph\("),
    _minor("Shapes", "In TF2 a dimension is a plain int.", r"\.get_shape\(\)|\]\.value\b"),
    _minor("Flags and logging", "TF1 took them from absl.", _TF + r"(app|flags|logging)\.\w+"),
    _major(
        "Python 2",
        "The same meaning in Python 3.",
        r"^\s*print(\s+[^\s(]|\s*$)|\b(xrange|raw_input|unicode|cPickle|has_key|iter(items|keys|values))\b"
        r"|^\s*except [\w.]+, ",
    ),
    _minor("Division", "Python 2's / rounded down between integers.", new=r"//"),
    _minor("NumPy", "NumPy has removed this name.", r"\bnp\.(float|int|bool|object|str|Inf|NaN|product)\b"),
)
