"""TF1 symbols that are rewritten or refused although TF2 has something of the same name.

Seeing one of these does not show that a program was written for TF1.
"""

# TF2 has these, with most of what is in them.
MODULES = tuple(
    f"tf.{name}."
    for name in [
        "Graph",
        "autograph",
        "data.experimental",
        "distribute",
        "feature_column",
        "keras",
        "lookup",
        "train.experimental",
        "xla",
    ]
)
ONLY_IN_TF1 = frozenset(
    f"tf.feature_column.{name}" for name in ("input_layer", "linear_model", "shared_embedding_columns")
)

NAMES = frozenset(
    f"tf.{name}"
    for name in [
        *("Graph", "Variable", "assert_equal", "assert_greater", "assert_less", "assert_rank"),
        *("batch_to_space", "constant_initializer", "control_dependencies", "debugging.assert_integer"),
        *("debugging.assert_scalar", "debugging.assert_shapes", "debugging.assert_type", "device"),
        *("distribute", "feature_column", "gradients", "graph_util", "group", "image.draw_bounding_boxes"),
        *("image.extract_glimpse", "image.resize", "import_graph_def", "initializers.he_normal"),
        *("initializers.he_uniform", "initializers.identity", "initializers.lecun_normal"),
        *("initializers.lecun_uniform", "io.match_filenames_once", "io.write_graph", "lite", "load_library"),
        *("load_op_library", "lookup", "losses.Reduction", "math.in_top_k", "metrics", "name_scope"),
        *("nn.convolution", "nn.dilation2d", "nn.dropout", "nn.embedding_lookup"),
        *("nn.embedding_lookup_sparse", "nn.erosion2d", "nn.fractional_avg_pool", "nn.fractional_max_pool"),
        *("nn.in_top_k", "nn.nce_loss", "nn.pool", "nn.safe_embedding_lookup_sparse"),
        *("nn.sampled_softmax_loss", "nn.space_to_batch", "ones_initializer", "profiler", "queue"),
        *("random.experimental", "random.poisson", "random_normal_initializer"),
        *("random_uniform_initializer", "saved_model", "space_to_batch", "sparse.split", "strings.split"),
        *("summary.audio", "summary.histogram", "summary.image", "summary.scalar", "summary.text", "test"),
        *("tpu", "train.ClusterDef", "train.ClusterSpec", "train.ExponentialMovingAverage", "train.JobDef"),
        *("train.ServerDef", "train.list_variables", "train.load_checkpoint", "train.load_variable"),
        *("CriticalSection", "GradientTape", "OptionalSpec", "executing_eagerly", "function", "init_scope"),
        *("experimental.function_executor_type", "image.per_image_standardization", "math.bincount"),
        *("nn.conv2d_transpose", "nondifferentiable_batch_function", "queue.QueueBase", "saved_model.save"),
        *("register_tensor_conversion_function", "summary.create_file_writer", "train.Checkpoint"),
        *("train.CheckpointManager", "variable_creator_scope", "parallel_stack"),
        *("tuple", "zeros_initializer"),
    ]
)
