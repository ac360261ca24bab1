"""tf.keras inside graph code. The pass of this name keeps these rows from a model that is fitted."""

from __future__ import annotations

from collections.abc import Iterator

from transforms.api.builders import adapted, refused, renamed, spelled_out
from transforms.api.rows import Kind, Row

LAYERS = "tf.keras.layers"
INPUTS = ("tf.keras.Input", f"{LAYERS}.InputLayer")
MODEL, SEQUENTIAL = "tf.keras.Model", "tf.keras.Sequential"
BATCH_NORM = f"{LAYERS}.BatchNormalization"
LEARNING_PHASE = "tf.keras.backend.learning_phase"

_RANKS = ("1D", "2D", "3D")
_STOCK = [
    *("Dense", "Activation", "Flatten", "Reshape", "Permute", "RepeatVector", "LayerNormalization"),
    *("ELU", "LeakyReLU", "PReLU", "ReLU", "Softmax", "Add", "Average", "Concatenate", "Maximum", "Minimum"),
    *("Multiply", "Subtract", "Conv2DTranspose", "Conv3DTranspose", "DepthwiseConv2D", "SeparableConv1D"),
    *("SeparableConv2D", "GlobalAveragePooling2D", "GlobalAveragePooling3D"),
    *(
        family + rank
        for family in ("Conv", "MaxPooling", "AveragePooling", "GlobalMaxPooling")
        for rank in _RANKS
    ),
    *(family + rank for family in ("ZeroPadding", "Cropping", "UpSampling") for rank in _RANKS),
]
_OWN = """Embedding Masking Dropout SpatialDropout1D SpatialDropout2D GaussianNoise BatchNormalization Lambda
    GlobalAveragePooling1D TimeDistributed SimpleRNN GRU LSTM Bidirectional Layer"""
_MERGES = ("add", "average", "concatenate", "maximum", "minimum", "multiply", "subtract")
# These make a layer and call it.
MERGE_FUNCTIONS = tuple(f"{LAYERS}.{name}" for name in _MERGES)
STOCK_LAYERS = tuple(f"{LAYERS}.{name}" for name in _STOCK)


def _layers() -> Iterator[Row]:
    for name in _STOCK:
        yield Row(f"{LAYERS}.{name}", Kind.KERAS, f"tf2_support.stored(keras.layers.{name})")
    for name in _OWN.split():
        yield Row(f"{LAYERS}.{name}", Kind.KERAS, f"tf2_support.Stored{name}")
    for name in _MERGES:
        yield Row(f"{LAYERS}.{name}", Kind.KERAS, f"tf2_support.merged_by(keras.layers.{name.title()})")
    yield Row(f"{LAYERS}.InputSpec", Kind.PYTHON, "keras.layers.InputSpec")
    yield Row(MODEL, Kind.KERAS, "tf2_support.StoredModel")
    yield Row(SEQUENTIAL, Kind.KERAS, "tf2_support.StoredSequential", ("layers", "name"))
    yield Row(INPUTS[0], Kind.KERAS, "tf2_support.model_input", ("shape", "batch_size", "name", "dtype"))
    yield Row(INPUTS[1], Kind.KERAS, "tf2_support.model_input_layer", ("input_shape", "batch_size", "dtype"))


def _in(module: str, kind: Kind, targets: dict[str, str]) -> list[Row]:
    """Targets that start with a dot are in tf2_support."""
    return [
        Row(f"tf.keras.{module}.{name}", kind, f"tf2_support{target}" if target[0] == "." else target)
        for names, target in targets.items()
        for name in names.split()
    ]


_INITIALIZERS = {
    "Zeros zeros": ".zeros_initializer",
    "Ones ones": ".ones_initializer",
    "Constant constant": ".constant_initializer",
    "RandomUniform random_uniform uniform": ".keras_random_uniform",
    "RandomNormal random_normal normal": ".keras_random_normal",
    "TruncatedNormal truncated_normal": ".keras_truncated_normal",
    "VarianceScaling": ".variance_scaling_initializer",
    "Orthogonal orthogonal": ".orthogonal_initializer",
    "Identity identity": ".identity_initializer",
    "Initializer": "keras.initializers.Initializer",
    "get": ".keras_initializer",
    **{
        f"{author}_{shape}": f".{author}_{shape}_initializer"
        for author in ("glorot", "he", "lecun")
        for shape in ("uniform", "normal")
    },
}
_REGULARIZERS = {
    "L1L2": ".L1L2Penalty",
    "Regularizer": "keras.regularizers.Regularizer",
    "l1": ".keras_l1",
    "l2": ".keras_l2",
    "l1_l2": ".keras_l1_l2",
    "get": ".keras_regularizer",
}
_CONSTRAINTS = {
    f"{name} {function}": f"keras.constraints.{name}"
    for name, function in {"MaxNorm": "max_norm", "NonNeg": "non_neg", "UnitNorm": "unit_norm"}.items()
}
_ACTIVATIONS = {
    "relu": ".keras_relu",
    "hard_sigmoid": ".keras_hard_sigmoid",
    "elu": "keras.activations.elu",
    **{name: f"tf.nn.{name}" for name in ("sigmoid", "tanh", "softplus", "softsign")},
}
_LOSSES = {
    "mean_squared_error mse MSE": ".keras_squared_error",
    "mean_absolute_error mae MAE": ".keras_absolute_error",
    "kullback_leibler_divergence kld KLD": ".keras_kl_divergence",
    "binary_crossentropy": ".keras_binary_crossentropy",
    "categorical_crossentropy": ".keras_categorical_crossentropy",
    "sparse_categorical_crossentropy": ".keras_sparse_crossentropy",
}
_LOSS_OBJECTS = {
    "MeanSquaredError": ".squared_error_loss",
    "MeanAbsoluteError": ".absolute_error_loss",
    "BinaryCrossentropy": ".binary_crossentropy_loss",
    "CategoricalCrossentropy": ".categorical_crossentropy_loss",
    "SparseCategoricalCrossentropy": ".sparse_crossentropy_loss",
}
LOSS_OBJECTS = tuple(f"tf.keras.losses.{name}" for name in _LOSS_OBJECTS)
_SAME_IN_BACKEND = """abs cos equal exp greater greater_equal less less_equal maximum minimum not_equal round
    sign sin square"""
_BACKEND = {
    **_ACTIVATIONS,
    **{name: f"tf.{name}" for name in _SAME_IN_BACKEND.split()},
    **{name: f".keras_{name}" for name in ("mean", "sqrt", "clip", "dot")},
    "log": "tf.math.log",
    "cast": "tf.cast",
    "zeros_like": "tf.zeros_like",
    "ones_like": "tf.ones_like",
    "binary_crossentropy": ".backend_binary_crossentropy",
    "categorical_crossentropy": ".backend_categorical_crossentropy",
    "sparse_categorical_crossentropy": ".backend_sparse_crossentropy",
}
_NOISE = {
    "random_normal": ".keras_normal_noise",
    "random_uniform": ".keras_uniform_noise",
    "dropout": ".keras_dropout",
}


def _backend() -> Iterator[Row]:
    k, last = "keras.backend.", {"axis": "-1"}
    for name in ("sum", "max", "min", "prod"):
        yield from adapted(k + name, f"reduce_{name}", "x=input_tensor axis keepdims")
    yield from adapted(f"{k}std", "math.reduce_std", "x=input_tensor axis keepdims")
    yield from adapted(f"{k}var", "math.reduce_variance", "x=input_tensor axis keepdims")
    for name in ("argmax", "argmin", "expand_dims"):
        yield from adapted(k + name, name, "x=input axis", defaults=last)
    yield from adapted(f"{k}concatenate", "concat", "tensors=values axis", defaults=last)
    yield from adapted(f"{k}softmax", "nn.softmax", "x=logits axis")
    yield from adapted(f"{k}constant", "constant", "value dtype shape name", defaults={"dtype": "tf.float32"})
    yield from adapted(f"{k}l2_normalize", "math.l2_normalize", "x axis")
    yield from adapted(f"{k}pow", "pow", "x a=y")
    yield from adapted(f"{k}stack", "stack", "x=values axis")
    yield from adapted(f"{k}reshape", "reshape", "x=tensor shape")
    yield from adapted(f"{k}permute_dimensions", "transpose", "x=a pattern=perm")
    yield from adapted(f"{k}one_hot", "one_hot", "indices num_classes=depth")
    yield from adapted(f"{k}gather", "gather", "reference=params indices")
    yield from spelled_out(f"{k}shape", "x", "tf.shape({x})")
    yield from spelled_out(f"{k}transpose", "x", "tf.transpose({x})")
    yield from spelled_out(f"{k}stop_gradient", "variables", "tf.stop_gradient({variables})")
    yield from spelled_out(f"{k}squeeze", "x axis", "tf.squeeze({x}, [{axis}])")
    yield from spelled_out(f"{k}flatten", "x", "tf.reshape({x}, [-1])")
    yield from spelled_out(f"{k}int_shape", "x", "tuple({x}.shape)", Kind.PYTHON)
    yield from spelled_out(f"{k}ndim", "x", "len({x}.shape)", Kind.PYTHON)
    yield from renamed(Kind.PYTHON, {f"{k}epsilon": "tf2_support.keras_epsilon"})
    yield Row(f"tf.{k}floatx", Kind.PYTHON, "keras.backend.floatx")
    yield Row(f"tf.{k}set_learning_phase", Kind.SETTING, "tf2_support.set_learning_phase")
    yield Row(LEARNING_PHASE, Kind.KERAS, "tf2_support.learning_phase")
    yield Row(f"tf.{k}in_train_phase", Kind.LAYER, "tf2_support.in_train_phase", ("x", "alt", "training"))


ROWS: list[Row] = [
    *_layers(),
    *_in("initializers", Kind.PYTHON, _INITIALIZERS),
    *_in("regularizers", Kind.PYTHON, _REGULARIZERS),
    *_in("constraints", Kind.PYTHON, _CONSTRAINTS),
    *_in("activations", Kind.OP, _ACTIVATIONS | {"softmax": ".keras_softmax", "selu": "tf.nn.selu"}),
    *_in("activations", Kind.OP, {"linear": "keras.activations.linear", "exponential": "tf.exp"}),
    *_in("activations", Kind.KERAS, {"get": ".keras_activation"}),
    *_in("losses", Kind.OP, _LOSSES),
    *_in("losses", Kind.KERAS, _LOSS_OBJECTS),
    *_in("backend", Kind.OP, _BACKEND),
    *_in("backend", Kind.RANDOM, _NOISE),
    *_backend(),
    *refused(
        "keras.estimator.model_to_estimator",
        "the model is plain Keras: use its own fit, evaluate and predict on the input function's dataset",
        Kind.PYTHON,
    ),
]

_SHORT_NAMES = {
    **{f"Convolution{end}": f"Conv{end}" for end in (*_RANKS, "2DTranspose", "3DTranspose")},
    **{f"SeparableConvolution{rank}": f"SeparableConv{rank}" for rank in _RANKS[:2]},
    **{
        f"{scope}{short}Pool{rank}": f"{scope}{full}Pooling{rank}"
        for scope in ("", "Global")
        for short, full in (("Max", "Max"), ("Avg", "Average"))
        for rank in _RANKS
    },
}
_MODULES = "activations backend constraints initializers layers losses models regularizers"

ALIASES = {
    **{f"{LAYERS}.{short}": f"{LAYERS}.{name}" for short, name in _SHORT_NAMES.items()},
    f"{LAYERS}.Input": INPUTS[0],
    "tf.keras.models.Model": MODEL,
    "tf.keras.models.Sequential": SEQUENTIAL,
    **{
        f"tf.{home}.keras.{name}": f"tf.keras.{name}"
        for home in ("python", "contrib")
        for name in (*_MODULES.split(), "Input", "Model", "Sequential")
    },
}
