"""Makes input pipelines deliver their examples in one order on both sides, and keeps windows from opening.

Queues, tf.data and Keras shuffle in ways that no seed can align, so their shuffling is switched off and
noted. NumPy's shuffles run as written.
"""

from __future__ import annotations

import copy
import inspect
import random
from typing import Any, Callable

import tensorflow as tf
from tensorflow.python.data.experimental.ops import batching, shuffle_ops
from tensorflow.python.data.ops import dataset_ops, readers
from tensorflow.python.ops import gen_data_flow_ops, gen_random_ops

from .patching import AfterImport, called_from, patch


def fix_order(note: Callable[[], None]) -> None:
    """`note` is called for each shuffle that is switched off."""

    def skip_shuffle(real: Any, dataset: Any, buffer_size: Any, *args: Any, **kwargs: Any) -> Any:
        if not (isinstance(buffer_size, int) and buffer_size == 1):
            note()
        return real(dataset, 1, *args, **kwargs)

    def map_in_order(real: Any, dataset: Any, map_func: Any, *args: Any, **kwargs: Any) -> Any:
        return real(dataset, map_func)

    def shuffle_tensor(real: Any, value: Any, *args: Any, **kwargs: Any) -> Any:
        value = tf.convert_to_tensor(value)
        if called_from("training/input.py", "/data_adapters/", "data/ops/"):
            if value.shape.num_elements() != 1:
                note()
            return tf.identity(value)
        shuffled = tf.gather(value, tf.argsort(tf.random.uniform(tf.shape(value)[:1])))
        shuffled.set_shape(value.shape)
        return shuffled

    def shuffle_list(real: Any, *args: Any, **kwargs: Any) -> Any:
        if called_from("/queues/feeding_functions.py", "/inputs/numpy_io.py"):
            note()
            return None
        return real(*args, **kwargs)

    def skip_fused_shuffle(
        real: Any, made: Any, dataset: Any, buffer_size: Any, *args: Any, **kw: Any
    ) -> None:
        note()
        real(made, dataset, 1, *args, **kw)

    patch(dataset_ops.DatasetV2, "shuffle", skip_shuffle)
    patch(shuffle_ops._ShuffleAndRepeatDataset, "__init__", skip_fused_shuffle)
    _forbid_sloppiness()
    for dataset_class in (dataset_ops.DatasetV1, dataset_ops.DatasetV2):
        patch(dataset_class, "map", map_in_order)
    patch(gen_random_ops, "random_shuffle", shuffle_tensor)
    if not tf.__version__.startswith("1."):
        from tensorflow.python.ops import gen_stateless_random_ops_v2

        patch(gen_stateless_random_ops_v2, "stateless_shuffle", shuffle_tensor)
    patch(random, "shuffle", shuffle_list)


def _forbid_sloppiness() -> None:
    """A parallel pipeline draws, and if sloppy delivers, in any order. The strict one is among them."""

    def strict(real: Any, *args: Any, **kwargs: Any) -> Any:
        call = inspect.signature(real).bind(*args, **kwargs)
        for name, value in (("sloppy", False), ("num_parallel_calls", 1)):
            if call.arguments.get(name) is not None:
                call.arguments[name] = value
        return real(*call.args, **call.kwargs)

    def sequential(real: Any, *args: Any, **kwargs: Any) -> Any:
        call = inspect.signature(real).bind(*args, **kwargs)
        call.apply_defaults()
        call.arguments.update(dict.fromkeys({"num_parallel_calls", "deterministic"} & set(call.arguments)))
        return real(*call.args, **call.kwargs)

    def strict_options(real: Any, dataset: Any, options: Any, *args: Any, **kwargs: Any) -> Any:
        if options.experimental_deterministic is False:
            options = copy.deepcopy(options)
            object.__setattr__(options, "_mutable", True)
            options.experimental_deterministic = True
        return real(dataset, options, *args, **kwargs)

    patch(readers.ParallelInterleaveDataset, "__init__", strict)
    patch(dataset_ops.DatasetV2, "interleave", sequential)
    patch(batching._MapAndBatchDataset, "__init__", strict)
    patch(dataset_ops.DatasetV2, "with_options", strict_options)


def fix_queues(note: Callable[[], None]) -> None:
    """Shuffling queues become first in, first out."""

    def plain_queue(real: Any, **kwargs: Any) -> Any:
        note()
        kept = {k: v for k, v in kwargs.items() if k not in ("min_after_dequeue", "seed", "seed2")}
        return gen_data_flow_ops.fifo_queue_v2(**kept)

    patch(gen_data_flow_ops, "random_shuffle_queue_v2", plain_queue)


def read_in_turn() -> None:
    """For the migration of a program whose several readers were reduced to one."""

    def one_at_a_time(real: Any, *args: Any, **kwargs: Any) -> Any:
        call = inspect.signature(real).bind(*args, **kwargs)
        call.arguments["cycle_length"] = 1
        return real(*call.args, **call.kwargs)

    patch(readers.ParallelInterleaveDataset, "__init__", one_at_a_time)
    patch(dataset_ops.DatasetV2, "interleave", one_at_a_time)


def keep_windows_shut() -> None:
    """The runner sets MPLBACKEND=Agg. This keeps the program from choosing another, and from waiting."""

    def ignore(real: Any, *args: Any, **kwargs: Any) -> None:
        return None

    AfterImport("matplotlib", lambda module: patch(module, "use", ignore))
    AfterImport("matplotlib.pyplot", lambda module: patch(module, "pause", ignore))
