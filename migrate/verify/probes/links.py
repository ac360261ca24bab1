"""The migrated program's variables, and views that show them in the original's layout."""

from __future__ import annotations

import weakref
from typing import Any

import numpy as np
import tensorflow as tf

from .patching import callers


class Candidate:
    """A variable of the migrated program. It is held weakly, so that finished phases can be freed."""

    def __init__(self, variable: Any, order: int, line: str | None) -> None:
        self.variable = weakref.ref(variable)
        self.handle: int = variable.handle._id
        self.name: str = variable.name.rsplit(":", 1)[0]
        self.shape = variable.shape.as_list() if variable.shape.is_fully_defined() else None
        self.is_float: bool = variable.dtype.is_floating
        self.trainable: bool = variable.trainable
        self.order, self.line = order, line
        self.linked_before = False
        owners = [frame.f_locals.get("self") for frame in callers() if "self" in frame.f_code.co_varnames[:1]]
        classes = [{base.__name__ for base in type(owner).__mro__} for owner in owners]
        self.is_private = any(names & {"BaseOptimizer", "Metric", "SeedGenerator"} for names in classes)
        cells = (
            owner
            for owner, names in zip(owners, classes)
            if names & {"LSTMCell", "GRUCell", "SimpleRNNCell"} and hasattr(owner, "recurrent_initializer")
        )
        cell = next(cells, None)
        self.cell: Any = weakref.ref(cell) if cell is not None else None

    def read(self) -> np.ndarray:
        return _value(self.variable())


class Link:
    """Reads and writes one of the original's variables in the migrated program."""

    converted = False

    def __init__(self, candidate: Candidate, shape: list[int]) -> None:
        self.parts = [candidate]
        self._shape = shape
        self._variable: Any = candidate.variable()

    def read(self) -> np.ndarray:
        return _value(self._variable).reshape(self._shape)

    def write(self, value: np.ndarray) -> None:
        _assign(self._variable, value.reshape(self.parts[0].shape or value.shape))


class CellLink(Link):
    """A kernel or bias of a TF1 cell, as blocks of columns of a stock Keras cell's variables."""

    converted = True

    def __init__(self, parts: list[Candidate], blocks: list[int], shift: float = 0.0) -> None:
        self.parts = parts
        self._variables: list[Any] = [part.variable() for part in parts]
        units = parts[0].cell().units
        self._columns = np.concatenate([np.arange(block * units, (block + 1) * units) for block in blocks])
        # TF1 adds its forget bias in the cell. Keras keeps it in the variable's second block.
        self._shift = np.where(self._columns // units == 1, np.float32(shift), np.float32(0))

    def read(self) -> np.ndarray:
        return np.concatenate([_value(v) for v in self._variables])[..., self._columns] - self._shift

    def write(self, value: np.ndarray) -> None:
        values = [_value(variable) for variable in self._variables]
        whole = np.concatenate(values)
        whole[..., self._columns] = value + self._shift
        for variable, part in zip(self._variables, np.split(whole, [len(values[0])])):
            _assign(variable, part)


def cell_links(parts: list[Candidate]) -> list[tuple[list[int], Link]]:
    """Returns the shapes and views of the TF1 variables that one Keras cell stands for, in TF1's order."""
    cell = parts[0].cell()
    if cell is None or len(parts) != 3 or len(parts[2].shape or ()) != 1:
        return []
    kernel, recurrent, bias = parts
    rows, columns = (kernel.shape or [0])[0] + cell.units, (bias.shape or [0])[0]
    # Keras orders the gates i, f, j, o and u, r, candidate. TF1 has i, j, f, o and r, u | candidate.
    groups = {4: [[0, 2, 1, 3]], 3: [[1, 0], [2]], 1: [[0]]}[columns // cell.units]
    links: list[tuple[list[int], Link]] = []
    for blocks in groups:
        width = len(blocks) * cell.units
        links.append(([rows, width], CellLink([kernel, recurrent], blocks)))
        links.append(([width], CellLink([bias], blocks, shift=float(len(blocks) == 4))))
    return links


def _value(variable: Any) -> np.ndarray:
    # The raw op keeps an open gradient tape from watching the variable.
    return np.asarray(tf.raw_ops.ReadVariableOp(resource=variable.handle, dtype=variable.dtype).numpy())


def _assign(variable: Any, value: np.ndarray) -> None:
    tensor = tf.constant(value.astype(variable.dtype.as_numpy_dtype, copy=False))
    tf.raw_ops.AssignVariableOp(resource=variable.handle, value=tensor)
