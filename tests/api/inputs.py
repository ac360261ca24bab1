"""The tensors that the expressions in `expressions.txt` use. Both TensorFlow versions import this."""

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


def inputs(tf):
    random = np.random.RandomState(0)
    values = {name: tf.constant(random.randn(*shape).astype("float32")) for name, shape in SHAPES.items()}
    four = tf.train.Feature(int64_list=tf.train.Int64List(value=[4]))
    return {
        **values,
        "ONES": [1, 1, 1, 1],
        "TWOS": [1, 2, 2, 1],
        "ints": tf.constant([-7, 7, 4]),
        "ids": tf.constant([2, 0, 1]),
        "rows": tf.constant([True, False, True]),
        "keep": tf.constant(1.0),
        "pixels": tf.constant(random.randint(0, 256, [5, 7, 3]).astype("uint8")),
        "words": tf.constant(["a,b c", "d,,e"]),
        "sparse": tf.SparseTensor([[0, 0], [0, 2], [1, 1]], [1.0, 2.0, 3.0], [2, 3]),
        "sparse_ids": tf.SparseTensor([[0, 0], [0, 1], [1, 0]], [0, 1, 1], [2, 2]),
        "record": tf.train.Example(features=tf.train.Features(feature={"x": four})).SerializeToString(),
    }


def plain(value):
    """A flat list of (type, shape, values), which pickles between NumPy versions."""
    if value is None:
        return []
    if hasattr(value, "dense_shape"):
        value = [value.indices, value.values, value.dense_shape]
    if isinstance(value, dict):
        value = [value[key] for key in sorted(value)]
    if isinstance(value, (list, tuple)):
        return [leaf for item in value for leaf in plain(item)]
    array = np.asarray(value.numpy() if hasattr(value, "numpy") else value)
    return [("bytes" if array.dtype.kind in "OS" else array.dtype.name, array.shape, array.ravel().tolist())]
