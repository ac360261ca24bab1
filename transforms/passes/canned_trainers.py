"""The trainer classes that are written into a module which constructs a canned estimator."""

from __future__ import annotations

from transforms.api.estimator import MODES
from transforms.editing import Editor
from transforms.passes.trainer_loops import STEP_DECORATOR, in_style_of, loop

_CONSTRUCTOR = """\
def __init__(self, model, model_dir=None, config=None, warm_start_from=None):
    super().__init__(model_dir, config, warm_start_from=warm_start_from)
    self.model, self.head = model, model.head
"""
_STEPS = (
    """\
def train_step(self, features, labels):
    with tf.GradientTape(persistent=True) as tape:
        logits = self.model(features, training=True)
        loss = self.head.loss(features, labels, logits)
    self.model.minimize(loss, tape=tape)
    return loss
""",
    """\
def eval_step(self, features, labels):
    logits = self.model(features, training=False)
    return self.head.loss(features, labels, logits), self.head.metrics(features, labels, logits)
""",
    """\
def predict_step(self, features):
    predictions = self.head.predictions(self.model(features, training=False))
    export_outputs = self.head.export_outputs(predictions)
    return tf2_support.Outputs(predictions=predictions, export_outputs=export_outputs)
""",
)

_LEARN_CONSTRUCTOR = """\
def __init__(self, model, model_dir=None, config=None):
    super().__init__(model_dir, config)
    self.model, self.head = model, model.head
"""
_LEARN_STEPS = (
    """\
def train_step(self, features, labels):
    features, labels = self.model.prepared(features, labels)
    with tf.GradientTape(persistent=True) as tape:
        logits = self.model(features, training=True)
        loss = self.head.loss(features, labels, logits)
    self.model.minimize(loss, tape=tape)
    return loss
""",
    """\
def eval_step(self, features, labels):
    features, labels = self.model.prepared(features, labels)
    logits = self.model(features, training=False)
    metrics = self.head.metrics(features, labels, logits)
    metrics.update(self.requested_metrics(features, labels, self.head.predictions(logits)))
    return self.head.average_loss(features, labels, logits), metrics
""",
    """\
def predict_step(self, features):
    features, _ = self.model.prepared(features)
    return self.head.predictions(self.model(features, training=False))
""",
)
_LEARN_LOOPS = (
    """\
def fit(self, x=None, y=None, input_fn=None, steps=None, batch_size=None, monitors=None,
        max_steps=None):
    input_fn = tf2_support.learn_input(x, y, input_fn, batch_size, training=True)
    with tf2_support.LearnTraining(self, input_fn, monitors, steps, max_steps) as run:
        train_step = run.prepare(self.train_step)
        for features, labels in run.batches():
            train_step(features, labels)
    return self
""",
    """\
def evaluate(self, x=None, y=None, input_fn=None, *, batch_size=None, steps=None, metrics=None,
             name=None, checkpoint_path=None, hooks=None, log_progress=True):
    input_fn = tf2_support.learn_input(x, y, input_fn, batch_size)
    with tf2_support.LearnEvaluation(self, input_fn, steps, metrics, hooks, checkpoint_path, name) as run:
        eval_step = run.prepare(self.eval_step)
        for features, labels in run.batches():
            eval_step(features, labels)
    return run.results
""",
    """\
def predict_batches(self, input_fn, outputs, checkpoint_path):
    with tf2_support.LearnPrediction(self, input_fn, outputs, checkpoint_path=checkpoint_path) as run:
        predict_step = run.prepare(self.predict_step)
        for features, _ in run.batches():
            yield predict_step(features)
""",
)


def canned_trainer(editor: Editor, name: str) -> str:
    methods = [in_style_of(editor, text) for text in (_CONSTRUCTOR, *(STEP_DECORATOR + s for s in _STEPS))]
    return _class(editor, f"{name}(tf2_support.Trainer)", [*methods, *(loop(editor, mode) for mode in MODES)])


def learn_trainer(editor: Editor, name: str) -> str:
    methods = (_LEARN_CONSTRUCTOR, *(STEP_DECORATOR + step for step in _LEARN_STEPS), *_LEARN_LOOPS)
    return _class(
        editor, f"{name}(tf2_support.ArrayTrainer)", [in_style_of(editor, text) for text in methods]
    )


def _class(editor: Editor, header: str, methods: list[str]) -> str:
    return f"class {header}:\n" + editor.indented("\n".join(methods))
