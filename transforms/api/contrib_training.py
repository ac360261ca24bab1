"""contrib's ways to drive training. passes/contrib.py turns them into plainer TF1 code first."""

from __future__ import annotations

from transforms.api.builders import refused, spell
from transforms.api.rows import Call, Kind, Row, Unsupported

TRAIN = "tf.contrib.training.train"
SCIPY = "tf.contrib.opt.ScipyOptimizerInterface"
ADD_DECAY = "tf.contrib.opt.extend_with_decoupled_weight_decay"
EXPERIMENT = "tf.contrib.learn.Experiment"
RUN_EXPERIMENT = "tf.contrib.learn.learn_runner.run"
QUANTIZERS = tuple(
    f"tf.contrib.quantize.{prefix}create_{mode}_graph"
    for prefix in ("", "experimental_")
    for mode in ("eval", "training")
)

_TRAIN = """train_op logdir master is_chief scaffold hooks chief_only_hooks save_checkpoint_secs
    save_summaries_steps config max_wait_secs run_metadata"""


def _minimizer(call: Call) -> str:
    if "variables" not in call.arguments:
        raise Unsupported(
            "it has constraints, or where it minimizes could not be followed",
            "drop the constraints, keep it under one name, and call minimize in a statement of its own",
        )
    return spell("tf2_support.ScipyMinimizer", call)


ROWS: list[Row] = [
    Row(
        TRAIN,
        Kind.OP,
        params=tuple(_TRAIN.split()),
        advice="call it in a statement of its own, with its arguments written out and no run_metadata",
    ),
    Row(SCIPY, Kind.PYTHON, params=("loss", "var_list"), rewrite=_minimizer),
    *refused(
        "nn.static_state_saving_rnn", "call static_rnn, and feed each step the state that the last one gave"
    ),
]
