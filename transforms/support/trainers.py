"""The base classes of a program's model and trainer, and what their steps return."""

from __future__ import annotations

import copy
import os
import tempfile
from typing import Any, NamedTuple

import absl.logging
import keras
import tensorflow as tf

from .checkpoint_reader import list_variables, load_variable
from .run_config import RunConfig
from .store import VariableStore, current_store


class Mode:
    TRAIN = "train"
    EVAL = "eval"
    PREDICT = "infer"


class Outputs(NamedTuple):
    """What a step returns when it has more to give than its loss, metrics or predictions.

    `train_op` is not used: a step's updates run where they are called.
    """

    mode: str | None = None
    predictions: Any = None
    loss: Any = None
    train_op: Any = None
    eval_metric_ops: Any = None
    export_outputs: Any = None
    training_chief_hooks: Any = None
    training_hooks: Any = None
    scaffold: Any = None
    evaluation_hooks: Any = None
    prediction_hooks: Any = None


def _as_outputs(result: Any, mode: str) -> Outputs:
    """Checks what a step returned, and gives it one form."""
    if isinstance(result, Outputs):
        outputs = result
    elif mode == Mode.PREDICT:
        outputs = Outputs(predictions=result)
    elif mode == Mode.EVAL and isinstance(result, tuple) and len(result) == 2:
        outputs = Outputs(loss=result[0], eval_metric_ops=result[1])
    else:
        outputs = Outputs(loss=result)
    if mode == Mode.PREDICT:
        if outputs.predictions is None:
            raise ValueError("Missing predictions.")
        return outputs._replace(mode=mode)
    if outputs.loss is None:
        raise ValueError("Missing loss.")
    if not tf.is_tensor(outputs.loss):
        raise TypeError(f"loss must be a tensor, not {outputs.loss!r}.")
    if outputs.loss.shape.num_elements() not in (None, 1):
        raise ValueError(f"Loss must be scalar, but its shape is {outputs.loss.shape}.")
    loss = tf.convert_to_tensor(outputs.loss)
    return outputs._replace(mode=mode, loss=tf.reshape(loss, []) if loss.shape.rank else loss)


class Model(keras.Model):
    """A Keras model whose variables belong to a `VariableStore`, where they have their TF1 names.

    They are those of its last call. Unlike stock Keras, calling it only runs `call`: it casts no input and
    builds nothing in advance.
    """

    _store = VariableStore()

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        self._store = current_store()
        return self.call(*args, **kwargs)

    @property
    def weights(self) -> list[tf.Variable]:
        return self._store.members("variables")

    @property
    def variables(self) -> list[tf.Variable]:
        return self.weights + self._store.members("local_variables")

    @property
    def trainable_variables(self) -> list[tf.Variable]:
        return self._store.members("trainable_variables")

    @property
    def non_trainable_variables(self) -> list[tf.Variable]:
        trainable = set(map(id, self.trainable_variables))
        return [variable for variable in self.weights if id(variable) not in trainable]

    trainable_weights = trainable_variables
    non_trainable_weights = non_trainable_variables


class Trainer:
    """Holds the settings that a program's own steps and loops share.

    It keeps no variables: each loop builds the model anew, and the checkpoints in `model_dir` carry the
    state from one to the next.
    """

    def __init__(
        self, model_dir: Any = None, config: Any = None, params: Any = None, warm_start_from: Any = None
    ) -> None:
        config = RunConfig() if config is None else config
        if not isinstance(config, RunConfig):
            raise ValueError(f"config must be a RunConfig, not {config!r}.")
        model_dir = model_dir and os.fspath(model_dir)
        if model_dir is not None and config.model_dir not in (None, model_dir):
            raise ValueError(f"model_dir is {model_dir!r}, but the RunConfig has {config.model_dir!r}.")
        if not (model_dir := model_dir or config.model_dir):
            model_dir = tempfile.mkdtemp()
            absl.logging.warning("Using temporary folder as model directory: %s", model_dir)
        if not (
            isinstance(warm_start_from, str | bytes | os.PathLike | None) or _is_settings(warm_start_from)
        ):
            raise ValueError(f"warm_start_from must be a path or WarmStartSettings, not {warm_start_from!r}.")
        self._config = RunConfig.replace(config, model_dir=model_dir)
        self._params = copy.deepcopy(params or {})
        self.warm_start_from = warm_start_from
        self.mode_in_progress: str | None = None  # set while the input function and the step are read

    @property
    def model_dir(self) -> str:
        return self._config.model_dir

    @property
    def config(self) -> Any:
        return copy.copy(self._config)

    @property
    def params(self) -> Any:
        """A copy, so that what one step changes does not reach the next."""
        return copy.deepcopy(self._params)

    def training_hooks(self) -> list[Any]:
        """Hooks that every training loop of this trainer gets."""
        return []

    def latest_checkpoint(self) -> str | None:
        return tf.train.latest_checkpoint(self.model_dir)

    def eval_dir(self, name: str | None = None) -> str:
        """Where an evaluation writes its results."""
        return os.path.join(self.model_dir, f"eval_{name}" if name else "eval")

    def get_variable_value(self, name: str) -> Any:
        return load_variable(self._required_checkpoint(), name)

    def get_variable_names(self) -> list[str]:
        return [name for name, _ in list_variables(self._required_checkpoint())]

    def _required_checkpoint(self) -> str:
        if not (path := self.latest_checkpoint()):
            raise ValueError(f"Could not find trained model in model_dir: {self.model_dir}.")
        return path


def _is_settings(value: Any) -> bool:
    return hasattr(value, "ckpt_to_initialize_from")
