"""Trainers for the tests, with the loops that the rewriter writes."""

import atexit
import importlib.util
import sys
import tempfile
import types
from pathlib import Path

import tensorflow as tf

from transforms.bundle import bundle
from transforms.passes.trainer_loops import _LOOPS

_NAMES = """Model Mode Outputs Trainer Training Evaluation Prediction unbatched RunConfig TPUTrainer
    TPURunConfig TPUConfig InputPipelineConfig tpu_outputs tpu_cluster WarmStartSettings VocabInfo
    init_from_checkpoint Scaffold Checkpoints TrainSpec EvalSpec train_and_evaluate InMemoryEvaluatorHook
    stop_if_no_increase_hook stop_if_no_decrease_hook stop_if_lower_hook stop_if_higher_hook
    read_eval_metrics Hook HookRequest LoggingTensorHook CheckpointSaverListener current_value
    tensor_named numpy_input_fn pandas_input_fn batches_from Iterator once HParams Adam get_global_step
    get_variable variable_scope streaming_mean scalar_summary histogram_summary image_summary
    merge_all_summaries add_to_collection get_collection current_store GradientDescent set_random_seed"""

# In a file, because AutoGraph reads the source.
_FOLDER = tempfile.TemporaryDirectory()
_FILE = Path(_FOLDER.name, "trainer_support.py")
_FILE.write_text(bundle(_NAMES.split()), encoding="utf-8")
_SPEC = importlib.util.spec_from_file_location(_FILE.stem, _FILE)
support = sys.modules[_FILE.stem] = importlib.util.module_from_spec(_SPEC)
_SPEC.loader.exec_module(support)
atexit.register(_FOLDER.cleanup)


def trainer_class(base, model_fn, **options):
    decorate = tf.function(**{"autograph": False, **options})

    class Trainer(base):
        @decorate
        def train_step(self, features, labels):
            return model_fn(features, labels, "train", self.params)

        @decorate
        def eval_step(self, features, labels):
            return model_fn(features, labels, "eval", self.params)

        @decorate
        def predict_step(self, features):
            return model_fn(features, None, "infer", self.params)

    loops = {}
    exec("".join(_LOOPS.values()), {"tf2_support": support}, loops)
    return type("Trainer", (Trainer,), loops)


def read_input(input_fn, most):
    dataset = input_fn()
    shapes = [spec.shape.as_list() for spec in tf.nest.flatten(dataset.element_spec)]
    return shapes, list(dataset.take(most).as_numpy_iterator())


api = types.SimpleNamespace(
    **{name: getattr(support, name) for name in _NAMES.split()},
    trainer=lambda model_fn, **settings: trainer_class(support.Trainer, model_fn)(**settings),
    tpu_trainer=lambda model_fn, **settings: trainer_class(support.TPUTrainer, model_fn)(**settings),
    Exporter=object,
    tape=tf.GradientTape,
    minimize=lambda optimizer, loss, tape: optimizer.minimize(loss, support.get_global_step(), tape=tape),
    read_input=read_input,
)
