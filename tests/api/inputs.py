"""The tensors that the cases in `cases.py` use. Both TensorFlow versions import this."""

import re

import numpy as np

SHAPES = {
    "v": [3],
    "m": [3, 3],
    "n": [3, 3],
    "table": [5, 3],
    "sequence": [2, 6, 3],
    "kernel1": [2, 3, 2],
    "image": [5, 7, 3],
    "images": [2, 4, 6, 3],
    "wide": [4, 2, 2, 4],
    "kernel": [2, 2, 3, 3],
    "pointwise": [1, 1, 9, 2],
    "window": [2, 2, 3],
    "volume": [1, 3, 4, 4, 2],
    "kernel3": [2, 2, 2, 2, 2],
}
# Between 0 and 1, where most functions are defined.
FRACTIONS = {"p": [3, 3], "q": [3, 3], "photo": [1, 12, 12, 3], "signal": [2, 16]}
PLAIN = {"ONES": [1, 1, 1, 1], "TWOS": [1, 2, 2, 1], "BOXES": [[0, 0, 1, 1], [0, 0.1, 1, 1], [0, 2, 1, 3]]}

_random = np.random.RandomState(0)
FLOATS = {name: _random.randn(*shape).astype("float32") for name, shape in SHAPES.items()}
FLOATS.update({name: _random.uniform(0.1, 0.9, shape).astype("float32") for name, shape in FRACTIONS.items()})
FLOATS["definite"] = FLOATS["p"].dot(FLOATS["p"].T) + np.diag(np.float32([1, 2, 4]))
_ARRAYS = {
    **FLOATS,
    "ints": np.int32([-7, 7, 4]),
    "ids": np.int32([2, 0, 1]),
    "rows": [True, False, True],
    "keep": 1.0,
    "pixels": _random.randint(0, 256, [5, 7, 3]).astype("uint8"),
    "words": ["a,b c", "d,,e"],
}


def _record(tf):
    four = tf.train.Feature(int64_list=tf.train.Int64List(value=[4]))
    return tf.train.Example(features=tf.train.Features(feature={"x": four})).SerializeToString()


_OTHERS = {
    "sparse": lambda tf: tf.SparseTensor([[0, 0], [0, 2], [1, 1]], [1.0, 2.0, 3.0], [2, 3]),
    "sparse_ids": lambda tf: tf.SparseTensor([[0, 0], [0, 1], [1, 0]], [0, 1, 1], [2, 2]),
    "ragged": lambda tf: tf.RaggedTensor.from_row_splits([1, 2, 3], [0, 2, 3]),
    "waves": lambda tf: tf.constant(FLOATS["wide"] + 1j * FLOATS["wide"][::-1], tf.complex64),
    "record": _record,
}


def names_in(expression):
    words = set(re.findall(r"(?<![.\w])\w+\b(?!=[^=])", expression))
    return sorted(words & {*PLAIN, *_ARRAYS, *_OTHERS})


def inputs(tf, expression):
    def make(name):
        if name in PLAIN:
            return PLAIN[name]
        return tf.constant(_ARRAYS[name]) if name in _ARRAYS else _OTHERS[name](tf)

    return {name: make(name) for name in names_in(expression)}


def leaves(tf, value):
    """The tensors and ops in a result."""
    if hasattr(value, "dense_shape"):
        value = [value.indices, value.values, value.dense_shape]
    elif hasattr(value, "row_splits"):
        value = [value.values, value.row_splits]
    elif isinstance(value, dict):
        value = [value[key] for key in sorted(value)]
    if isinstance(value, (list, tuple)):
        return [leaf for item in value for leaf in leaves(tf, item)]
    return [value if isinstance(value, tf.Operation) else tf.convert_to_tensor(value)]


def differentiable(tf, results):
    return [value for value in results if not isinstance(value, tf.Operation) and value.dtype.is_floating]


def dense(tf, gradients, sources):
    """A source that nothing flows back to gets zeros."""
    return [tf.zeros_like(x) if g is None else tf.convert_to_tensor(g) for g, x in zip(gradients, sources)]  # noqa: B905


def plain(arrays):
    """A list of (type, shape, values), which pickles between NumPy versions."""
    arrays = [array.numpy() if hasattr(array, "numpy") else array for array in arrays if array is not None]
    arrays = [np.asarray(array, object if isinstance(array, bytes) else None) for array in arrays]
    return [("bytes" if a.dtype.kind in "OS" else a.dtype.name, a.shape, a.ravel().tolist()) for a in arrays]
