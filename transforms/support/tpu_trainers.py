"""Programs that were written for TPUs, run on a CPU or GPU."""

from __future__ import annotations

import dataclasses
import math
from typing import Any

from .hooks import Hook, HookContext, HookRequest
from .run_config import RunConfig
from .saving_hooks import StepCounterHook
from .trainers import Mode, Outputs, Trainer

_NO_TPU = "This trainer runs on a CPU or GPU. For a TPU, write its loop under tf.distribute.TPUStrategy."


class InputPipelineConfig:
    PER_SHARD_V1, PER_HOST_V1, PER_HOST_V2, BROADCAST, SLICED = range(1, 6)


@dataclasses.dataclass
class TPUConfig:
    """Kept for the program to read. Without a TPU, only the interval of the speed log depends on it."""

    iterations_per_loop: Any = 2
    num_shards: int | None = None
    num_cores_per_replica: int | None = None
    per_host_input_for_training: Any = True
    tpu_job_name: str | None = None
    initial_infeed_sleep_secs: int | None = None
    input_partition_dims: Any = None
    eval_training_input_configuration: int = InputPipelineConfig.PER_HOST_V1
    experimental_host_call_every_n_steps: int = 1

    def __post_init__(self) -> None:
        if self.per_host_input_for_training is True:
            self.per_host_input_for_training = InputPipelineConfig.PER_HOST_V1
        elif self.per_host_input_for_training is False:
            self.per_host_input_for_training = InputPipelineConfig.PER_SHARD_V1


def tpu_cluster(tpu: Any = None, *args: Any, **kwargs: Any) -> None:
    """Stands where a TPU was looked up by name. Without a name there is no cluster."""
    if tpu:
        raise NotImplementedError(f"The TPU {tpu!r} cannot be used. {_NO_TPU}")


class TPURunConfig(RunConfig):
    """A `RunConfig` with a `TPUConfig`. It takes no remote master and no cluster."""

    def __init__(
        self,
        tpu_config: TPUConfig | None = None,
        evaluation_master: str | None = None,
        master: str | None = None,
        cluster: None = None,
        **settings: Any,
    ) -> None:
        if master or evaluation_master or cluster:
            raise NotImplementedError(f"Leave master, evaluation_master and cluster unset. {_NO_TPU}")
        super().__init__(**settings)
        self.tpu_config = tpu_config or TPUConfig()
        self.cluster = None
        self._replaceable.append("tpu_config")


class _ExampleCounterHook(StepCounterHook):
    def __init__(self, batch_size: int | None, steps: int | None, secs: int | None, output_dir: Any) -> None:
        super().__init__(steps, secs, output_dir)
        self._batch_size = batch_size

    def _report(self, tag: str, rate: float, step: int) -> None:
        super()._report(tag, rate, step)
        if self._batch_size:
            super()._report("examples/sec", rate * self._batch_size, step)


class TPUTrainer(Trainer):
    """A trainer whose `params` also hold "use_tpu", and the "batch_size" of the loop in progress.

    `batch_axis` and the arguments that end in `_tpu` or `_cpu` have no effect without a TPU.
    """

    def __init__(
        self,
        model_dir: Any = None,
        config: Any = None,
        params: Any = None,
        use_tpu: bool = True,
        train_batch_size: int | None = None,
        eval_batch_size: int | None = None,
        predict_batch_size: int | None = None,
        batch_axis: Any = None,
        eval_on_tpu: bool = True,
        export_to_tpu: bool = True,
        export_to_cpu: bool = True,
        warm_start_from: Any = None,
        embedding_config_spec: None = None,
        export_saved_model_api_version: Any = None,
    ) -> None:
        if use_tpu or embedding_config_spec:
            raise NotImplementedError(f"Pass use_tpu=False, and no embedding_config_spec. {_NO_TPU}")
        if not isinstance(config, TPURunConfig):
            raise ValueError(f"config must be a TPURunConfig, not {config!r}.")
        if params is not None and ("batch_size" in params or "context" in params):
            raise ValueError('"batch_size" and "context" are reserved, so params cannot have them.')
        super().__init__(model_dir, config.replace(log_step_count_steps=None), params, warm_start_from)
        self._log_steps = config.log_step_count_steps
        self._batch_sizes: dict[Any, int | None] = {
            Mode.TRAIN: train_batch_size,
            Mode.EVAL: eval_batch_size,
            Mode.PREDICT: predict_batch_size,
        }

    @property
    def params(self) -> Any:
        params = super().params
        added: dict[str, Any] = {"use_tpu": False}
        if (batch_size := self._batch_sizes.get(self.mode_in_progress)) is not None:
            added["batch_size"] = batch_size
        for name, value in added.items():
            if not hasattr(params, "add_hparam"):
                params[name] = value
            else:
                (params.set_hparam if name in params else params.add_hparam)(name, value)
        return params

    def training_hooks(self) -> list[Any]:
        loop, steps, secs = str(self.config.tpu_config.iterations_per_loop), None, None
        if unit := {"s": 1, "m": 60, "h": 3600}.get(loop[-1]):
            secs = int(loop[:-1]) * unit
        elif self._log_steps:
            steps = math.ceil(self._log_steps / int(loop))
        directory = self.model_dir if self.config.save_summary_steps else None
        return (
            [_ExampleCounterHook(self._batch_sizes[Mode.TRAIN], steps, secs, directory)]
            if steps or secs
            else []
        )


class _HostCallHook(Hook):
    def __init__(self, results: Any) -> None:
        self._results = results

    def before_run(self, run_context: HookContext) -> HookRequest:
        return HookRequest(self._results)


def _called_on_host(name: str, call: Any) -> Any:
    if not isinstance(call, tuple | list) or len(call) != 2 or not isinstance(call[1], tuple | list | dict):
        raise ValueError(f"{name} must be a function and a list or dict of its arguments, not {call!r}.")
    function, arguments = call
    return function(**arguments) if isinstance(arguments, dict) else function(*arguments)


def tpu_outputs(
    mode: str | None = None,
    predictions: Any = None,
    loss: Any = None,
    train_op: Any = None,
    eval_metrics: Any = None,
    export_outputs: Any = None,
    scaffold_fn: Any = None,
    host_call: Any = None,
    training_hooks: Any = None,
    evaluation_hooks: Any = None,
    prediction_hooks: Any = None,
) -> Outputs:
    """A step's `Outputs`. What a TPU would hand to its host is called here, as part of the step."""
    metrics = None if eval_metrics is None else _called_on_host("eval_metrics", eval_metrics)
    hooks = [] if host_call is None else [_HostCallHook(_called_on_host("host_call", host_call))]
    return Outputs(
        mode,
        predictions,
        loss,
        train_op,
        metrics,
        export_outputs,
        scaffold=scaffold_fn() if scaffold_fn else None,
        training_hooks=[*(training_hooks or ()), *hooks],
        evaluation_hooks=[*(evaluation_hooks or ()), *hooks],
        prediction_hooks=[*(prediction_hooks or ()), *hooks],
    )
