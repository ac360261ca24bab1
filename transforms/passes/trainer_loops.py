"""The loops of a trainer class. Their parameters are those of the estimator's methods."""

from __future__ import annotations

import re

from transforms.api.estimator import EVAL, PREDICT, TRAIN
from transforms.editing import Editor

STEP_NAMES = {TRAIN: "train_step", EVAL: "eval_step", PREDICT: "predict_step"}
STEP_DECORATOR = "@tf.function(autograph=False)\n"

_LOOPS = {
    TRAIN: """\
def train(self, input_fn, hooks=None, steps=None, max_steps=None, saving_listeners=None):
    with tf2_support.Training(self, input_fn, hooks, steps, max_steps, saving_listeners) as run:
        train_step = run.prepare(self.train_step)
        for features, labels in run.batches():
            train_step(features, labels)
    return self
""",
    EVAL: """\
def evaluate(self, input_fn, steps=None, hooks=None, checkpoint_path=None, name=None):
    with tf2_support.Evaluation(self, input_fn, steps, hooks, checkpoint_path, name) as run:
        eval_step = run.prepare(self.eval_step)
        for features, labels in run.batches():
            eval_step(features, labels)
    return run.results
""",
    PREDICT: """\
def predict(self, input_fn, predict_keys=None, hooks=None, checkpoint_path=None, yield_single_examples=True):
    with tf2_support.Prediction(self, input_fn, predict_keys, hooks, checkpoint_path) as run:
        predict_step = run.prepare(self.predict_step)
        for features, _ in run.batches():
            batch = predict_step(features)
            yield from tf2_support.unbatched(batch) if yield_single_examples else [batch]
""",
}


def in_style_of(editor: Editor, code: str) -> str:
    """Code that is indented by four spaces, in the file's own indentation."""

    def reindent(line: re.Match[str]) -> str:
        is_continuation = code[: line.start()].endswith(",\n")
        return line.group() if is_continuation else editor.indent_unit * (len(line.group()) // 4)

    return re.sub(r"^ +", reindent, code, flags=re.MULTILINE)


def loop(editor: Editor, mode: str) -> str:
    return in_style_of(editor, _LOOPS[mode])
