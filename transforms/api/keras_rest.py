"""The rest of tf.keras: more of its functions, its plain Python, and what only Keras's own loop uses."""

from __future__ import annotations

from transforms.api.builders import adapted, refused, renamed, same, spelled_out
from transforms.api.rows import Kind, Row

OP, PYTHON = Kind.OP, Kind.PYTHON


def _in(module: str, names: str) -> str:
    return " ".join(f"keras.{module}.{name}" for name in names.split())


_LOSSES = {
    "categorical_hinge": "categorical_hinge",
    "cosine cosine_proximity cosine_similarity": "cosine",
    "hinge": "hinge",
    "logcosh": "log_cosh",
    "MAPE mape mean_absolute_percentage_error": "percentage_error",
    "MSLE mean_squared_logarithmic_error msle": "logarithmic_error",
    "poisson": "poisson",
    "squared_hinge": "squared_hinge",
}
_METRICS = {
    **{names: target for names, target in _LOSSES.items() if target not in ("categorical_hinge", "log_cosh")},
    "KLD kld kullback_leibler_divergence": "kl_divergence",
    "MAE mae mean_absolute_error": "absolute_error",
    "MSE mean_squared_error mse": "squared_error",
    "sparse_categorical_crossentropy": "sparse_crossentropy",
    **{
        name: name
        for name in [
            "binary_accuracy",
            "binary_crossentropy",
            "categorical_accuracy",
            "categorical_crossentropy",
            "sparse_categorical_accuracy",
            "sparse_top_k_categorical_accuracy",
            "top_k_categorical_accuracy",
        ]
    },
}
_METRICS["cosine cosine_proximity"] = _METRICS.pop("cosine cosine_proximity cosine_similarity")

_FUNCTIONS = [
    *renamed(OP, {_in("losses", names): f"tf2_support.keras_{new}" for names, new in _LOSSES.items()}),
    *renamed(OP, {_in("metrics", names): f"tf2_support.keras_{new}" for names, new in _METRICS.items()}),
    *renamed(
        OP,
        {
            f"keras.backend.{name}": f"tf2_support.keras_{name}"
            for name in ("all", "any", "batch_dot", "batch_flatten", "repeat", "reverse", "switch", "tile")
        },
    ),
    *adapted("keras.backend.cumprod", "math.cumprod", "x axis"),
    *adapted("keras.backend.cumsum", "cumsum", "x axis"),
    *adapted("keras.backend.in_top_k", "math.in_top_k", "| predictions targets k"),
    *adapted("keras.backend.repeat_elements", "repeat", "x=input rep=repeats axis"),
    *spelled_out("keras.backend.dtype", "x", "str({x}.dtype.name)", PYTHON),
    *spelled_out("keras.backend.is_sparse", "tensor", "isinstance({tensor}, tf.SparseTensor)", PYTHON),
    Row("tf.keras.backend.image_data_format", PYTHON, "keras.backend.image_data_format"),
]

_PLAIN = [
    *same(
        PYTHON,
        "keras.preprocessing.image",
        """DirectoryIterator ImageDataGenerator Iterator NumpyArrayIterator
        apply_brightness_shift apply_channel_shift load_img random_brightness random_channel_shift
        random_rotation random_shear random_shift random_zoom save_img""",
    ),
    *same(PYTHON, "keras.preprocessing.sequence", "TimeseriesGenerator"),
    *same(PYTHON, "keras.utils", "Sequence"),
]

_CONFIGURED = ("activations", "constraints", "initializers", "layers", "losses", "metrics", "regularizers")

_REFUSED = [
    *refused(
        "keras.preprocessing.image.apply_affine_transform",
        "its default axes changed: call it with row_axis=0, col_axis=1 and channel_axis=2",
        PYTHON,
    ),
    *refused(
        "keras.applications",
        "Keras 3 names these networks' variables differently: port this part by hand",
    ),
    *refused(
        f"""keras.callbacks keras.wrappers {_in("utils", "GeneratorEnqueuer HDF5Matrix OrderedEnqueuer")}
        {_in("utils", "SequenceEnqueuer multi_gpu_model")}
        {_in("experimental", "LinearModel WideDeepModel terminate_keras_multiprocessing_pools")}""",
        "this serves Keras's own fit: move the model away from graph code, and use Keras 3 as it is",
        PYTHON,
    ),
    *refused(
        _in("optimizers", "Adadelta Adagrad Adam Adamax Ftrl Nadam Optimizer RMSprop SGD deserialize get")
        + " keras.optimizers.serialize",
        "in graph code, use the tf.train optimizer with the same epsilon, and migrate again",
        PYTHON,
    ),
    *refused(
        "keras.optimizers.schedules "
        + _in("experimental", "CosineDecay CosineDecayRestarts LinearCosineDecay NoisyLinearCosineDecay"),
        "use the tf.train schedule of that name, such as tf.train.cosine_decay, and migrate again",
        PYTHON,
    ),
    *refused(
        f"""{" ".join(_in(module, "deserialize serialize") for module in _CONFIGURED)}
        {_in("models", "clone_model load_model model_from_config model_from_json model_from_yaml save_model")}
        {_in("experimental", "export_saved_model load_from_saved_model")}
        {_in("utils", "CustomObjectScope convert_all_kernels_in_model custom_object_scope")}
        {_in("utils", "get_custom_objects deserialize_keras_object get_source_inputs model_to_dot")}
        keras.utils.plot_model keras.utils.serialize_keras_object
        keras.constraints.get keras.losses.get keras.metrics.get""",
        "Keras 3's configurations differ: build the object in code, and keep its variables in a checkpoint",
        PYTHON,
    ),
    *refused(
        _in("layers", "AbstractRNNCell CuDNNGRU CuDNNLSTM GRUCell LSTMCell RNN SimpleRNNCell StackedRNNCells")
        + " keras.experimental.PeepholeLSTMCell",
        "use the LSTM, GRU or SimpleRNN layer, or a cell of tf.nn.rnn_cell, and migrate again",
    ),
    *refused(
        _in(
            "layers",
            """ActivityRegularization AdditiveAttention AlphaDropout Attention ConvLSTM2D Dot GaussianDropout
            LocallyConnected1D LocallyConnected2D SpatialDropout3D ThresholdedReLU Wrapper dot""",
        )
        + " keras.experimental.SequenceFeatures",
        "write it as a Layer subclass or a Lambda with TensorFlow ops, and migrate again",
    ),
    *refused(
        _in("constraints", "Constraint MinMaxNorm RadialConstraint min_max_norm radial_constraint"),
        "give a plain function as the constraint, and migrate again",
        PYTHON,
    ),
    *refused(
        _in(
            "losses",
            """CategoricalHinge CosineSimilarity Hinge Huber KLDivergence LogCosh Loss
            MeanAbsolutePercentageError MeanSquaredLogarithmicError Poisson SquaredHinge""",
        ),
        "take tf.reduce_mean of the loss's function, or use tf.losses.huber_loss, and migrate again",
    ),
    *refused(
        _in(
            "metrics",
            """BinaryCrossentropy MeanRelativeError MeanTensor Metric SensitivityAtSpecificity
            SpecificityAtSensitivity""",
        ),
        "use the function of that name in tf.metrics, or tf.metrics.mean, and migrate again",
    ),
    *refused(
        _in(
            "backend",
            """backend batch_get_value batch_set_value clear_session eval function get_session get_uid
            get_value learning_phase_scope manual_variable_initialization placeholder reset_uids set_session
            set_value""",
        ),
        "use tf.placeholder and a tf.Session of your own, not Keras's, and migrate again",
        PYTHON,
    ),
    *refused(
        _in("backend", "cast_to_floatx set_epsilon set_floatx set_image_data_format"),
        "give each layer its dtype, epsilon or data_format, and migrate again",
        PYTHON,
    ),
    *refused(
        _in(
            "backend",
            """arange batch_normalization bias_add conv1d conv2d conv2d_transpose conv3d count_params
            ctc_batch_cost ctc_decode ctc_label_dense_to_sparse eye foldl foldr gradients in_test_phase
            local_conv1d local_conv2d map_fn moving_average_update name_scope normalize_batch_in_training ones
            pool2d pool3d print_tensor random_binomial random_normal_variable random_uniform_variable
            resize_images resize_volumes rnn separable_conv2d spatial_2d_padding spatial_3d_padding
            temporal_padding to_dense truncated_normal update update_add update_sub variable zeros""",
        ),
        "call the TensorFlow function that it wraps, and migrate again",
    ),
]

ROWS: list[Row] = [*_FUNCTIONS, *_PLAIN, *_REFUSED]

ALIASES = {"tf.python.keras.engine.input_spec.InputSpec": "tf.keras.layers.InputSpec"}
