"""The other monitored sessions are a MonitoredTrainingSession that adds no hooks of its own."""

from __future__ import annotations

from transforms import api
from transforms.api.structure import PLAIN_MONITORS
from transforms.passes.added_imports import tensorflow_name
from transforms.passes.context import Context
from transforms.passes.contrib_edits import named_arguments

_SHARED = {"hooks", "scaffold", "master", "config", "checkpoint_dir", "stop_grace_period_secs"}
_OWN_HOOKS = ("save_checkpoint_secs", "save_summaries_steps", "log_step_count_steps")  # need a folder


def use_training_sessions(context: Context) -> None:
    for name in PLAIN_MONITORS:
        for module, call in context.calls_of(name):
            given = named_arguments(call, api.all_rows()[name].params)
            if given is None or not given.keys() <= _SHARED:
                continue
            editor = context.editors[module]
            settings = [f"{key}={editor.source(value)}" for key, value in given.items()]
            settings += [f"{key}=None" for key in _OWN_HOOKS if "checkpoint_dir" in given]
            session = f"{tensorflow_name(editor)}.train.MonitoredTrainingSession"
            editor.replace(call, f"{session}({', '.join(settings)})")
