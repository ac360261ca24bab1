"""Puts stock Keras and TensorFlow in place of tf2_support, where that is exact for the use."""

from __future__ import annotations

from transforms.refine.draft import Draft, Refinement
from transforms.refine.stock import losses, operations, optimizers, trainers, updates, variables, weights
from transforms.refine.stock.program import Program


def _replace_calls(draft: Draft) -> None:
    """These edit different nodes, so they share one reading of the program."""
    program = Program(draft)
    optimizers.use_keras_optimizers(program)
    trainers.use_keras_descent(program)
    updates.use_tapes_directly(program)
    losses.use_keras_losses(program)
    weights.use_keras_regularizers(program)
    weights.use_keras_initializers(program)
    operations.use_plain_operations(program)
    operations.drop_absent_updates(program)
    program.commit()


def _replace_store(draft: Draft) -> None:
    program = Program(draft)
    variables.use_plain_variables(program)
    program.commit()


REFINEMENTS: list[Refinement] = [_replace_calls, _replace_store]
