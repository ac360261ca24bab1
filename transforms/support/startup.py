"""How every managed loop starts: from the latest checkpoint, or else from initial values."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from .checkpoints import Checkpoints
from .store import current_store
from .variable_lists import global_variables, local_variables
from .variables import initialize

# For arguments where None means "none at all".
USE_DEFAULT: Any = object()


class Scaffold:
    """How a `Monitor` or a trainer's loop initialises and saves.

    `init_op` and `local_init_op` are zero-argument callables, `init_fn` takes the scaffold, and
    `summary_op` is a watched tensor or its name.
    """

    def __init__(
        self,
        init_op: Any = None,
        init_feed_dict: None = None,
        init_fn: Callable[[Scaffold], Any] | None = None,
        ready_op: None = None,
        ready_for_local_init_op: None = None,
        local_init_op: Any = None,
        summary_op: Any = None,
        saver: Checkpoints | None = None,
        copy_from_scaffold: Scaffold | None = None,
    ) -> None:
        _refuse_arguments(
            init_feed_dict=init_feed_dict, ready_op=ready_op, ready_for_local_init_op=ready_for_local_init_op
        )
        self.init_op: Any = init_op or getattr(copy_from_scaffold, "init_op", None)
        self.init_fn: Any = init_fn or getattr(copy_from_scaffold, "init_fn", None)
        self.local_init_op: Any = local_init_op or getattr(copy_from_scaffold, "local_init_op", None)
        self.summary_op: Any = (
            getattr(copy_from_scaffold, "summary_op", None) if summary_op is None else summary_op
        )
        self.saver: Any = saver or getattr(copy_from_scaffold, "saver", None)


def _refuse_arguments(**arguments: Any) -> None:
    for name, value in arguments.items():
        if value is not None and value is not USE_DEFAULT:
            raise NotImplementedError(f"{name} has no equivalent in this TensorFlow 2 loop; remove it.")


def _require_single_process(master: str | None, is_chief: bool) -> None:
    if master or not is_chief:
        raise NotImplementedError("This loop runs in one process; for master and is_chief see tf.distribute.")


def _default_saver() -> Checkpoints | None:
    store = current_store()
    if not store.members("savers") and global_variables():
        store.keep("savers", Checkpoints())
    return next(iter(store.members("savers")), None)


def _start_variables(
    directory: Any, saver: Checkpoints | None, init_op: Any, init_fn: Any, local_init_op: Any
) -> None:
    store = current_store()
    # Variables are initialised on creation, so only a later loop over the same ones has to start afresh.
    if store.members("started_loops"):
        initialize(global_variables() + local_variables())
        for restart in store.members("iterator_restarts"):
            restart()
    else:
        store.keep("started_loops", True)

    state = tf.train.get_checkpoint_state(directory) if directory and saver else None
    if saver and state:
        saver.restore(state.model_checkpoint_path)
        saver.recover_last_checkpoints(state.all_model_checkpoint_paths)
    starters = [local_init_op] if state else [init_op, init_fn, local_init_op]
    for starter in tf.nest.flatten(starters):
        if starter is not None and starter is not USE_DEFAULT:
            starter()
