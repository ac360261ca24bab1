"""What tflift does not translate in tf.contrib, each with the way forward."""

from __future__ import annotations

from transforms.api.builders import refused
from transforms.api.rows import Kind, Row

_AGAIN = "then run tflift again"
_PARAMETER_SERVERS = "it serves parameter servers: drop it to train on one machine"

# By package, the advice for each group of names. An empty name stands for the rest of the package.
_GRAPH_CODE = {
    "rnn": {
        """BidirectionalGridLSTMCell GLSTMCell GridLSTMCell IndyGRUCell IndyLSTMCell IntersectionRNNCell
        PhasedLSTMCell TimeFreqLSTMCell""": (
            f"write the cell as a subclass of tf.nn.rnn_cell.RNNCell, {_AGAIN}"
        ),
        "FusedRNNCell LSTMBlockWrapper": "write a plain class with the __call__ of LSTMBlockFusedCell",
        "best_effort_input_batch_size": "take tf.shape(inputs)[1] of the time-major inputs",
    },
    "cudnn_rnn": {
        "CudnnLSTM": (
            f"stack LSTMBlockFusedCell(n, forget_bias=0), which has one bias for cuDNN's two, {_AGAIN}"
        ),
        "CudnnGRU": f"run CudnnCompatibleGRUCell with tf.nn.dynamic_rnn, {_AGAIN}",
        "": "use keras.layers.LSTM, GRU or SimpleRNN, which pick cuDNN themselves and need no converters",
    },
    "seq2seq": {
        "BahdanauMonotonicAttention LuongMonotonicAttention monotonic_attention safe_cumprod": (
            f"give BahdanauAttention or LuongAttention a subclass that computes the alignments, {_AGAIN}"
        ),
        "ScheduledOutputTrainingHelper": f"write it with CustomHelper, {_AGAIN}",
    },
    "legacy_seq2seq": {
        "embedding_tied_rnn_seq2seq": f"look the embeddings up yourself and call tied_rnn_seq2seq, {_AGAIN}",
        "one2many_rnn_seq2seq": f"call static_rnn once and embedding_rnn_decoder for each task, {_AGAIN}",
    },
    "crf": {
        "CrfDecodeBackwardRnnCell CrfDecodeForwardRnnCell": f"call crf_decode, {_AGAIN}",
        "CrfForwardRnnCell": f"call crf_log_norm, {_AGAIN}",
        "crf_multitag_sequence_score": (
            f"set the scores of other tags to -inf and call crf_log_norm, {_AGAIN}"
        ),
    },
    "layers": {
        "GDN gdn": "use the GDN layer of tensorflow_compression",
        "RevBlock rev_block": (
            f"compute y1 = x1 + f(x2) and y2 = x2 + g(y1) directly, which only costs memory, {_AGAIN}"
        ),
        "recompute_grad": f"drop it, which only costs memory, {_AGAIN}",
        "legacy_fully_connected legacy_linear legacy_relu": (
            f"call fully_connected with that activation_fn, {_AGAIN}"
        ),
        "summarize_activations summarize_biases summarize_collection summarize_variables summarize_weights": (
            f"call summarize_tensors on the list from tf.get_collection, {_AGAIN}"
        ),
        "adaptive_clipping_fn": f"give clip_gradients a number, or a function of your own, {_AGAIN}",
        "bucketize": "call tf.raw_ops.Bucketize",
        "sparse_feature_cross": "call tf.sparse.cross or tf.sparse.cross_hashed, whose hashes differ",
        "embedding_lookup_sparse_with_distributed_aggregation": (
            f"call tf.nn.embedding_lookup_sparse, {_AGAIN}"
        ),
        "scattered_embedding_lookup scattered_embedding_lookup_sparse": (
            "hash the values with tf.strings.to_hash_bucket_fast and look them up in an ordinary embedding"
        ),
        "make_place_holder_tensors_for_base_features": "make one tf.placeholder for each feature",
        "parse_feature_columns_from_sequence_examples": f"call tf.parse_single_sequence_example, {_AGAIN}",
        "transform_features": f"read the columns with input_from_feature_columns, {_AGAIN}",
    },
    "framework": {
        "RecordInput": "read the files with tf.data.TFRecordDataset, and shuffle and batch them",
        "assert_or_get_global_step": f"call tf.train.get_global_step, {_AGAIN}",
        "assert_scalar assert_scalar_int with_same_shape with_shape": f"call tf.ensure_shape, {_AGAIN}",
        "py_func": f"call tf.py_func with a list of arguments, and set the shapes of its results, {_AGAIN}",
        "remove_squeezable_dimensions": "give labels and predictions one rank with tf.squeeze",
        "smart_case": f"call tf.case, {_AGAIN}",
        "zero_initializer": "assign tf.zeros_like to the variable",
    },
    "losses.metric_learning": {
        "cluster_loss": "port it with its medoid search, which is NumPy code, inside tf.numpy_function",
        "npairs_loss_multilabel": (
            "take the softmax cross entropy of the dot products against the label overlaps"
        ),
    },
    "metrics": {
        "auc_using_histogram": f"call tf.metrics.auc, which bins the scores too, {_AGAIN}",
        "auc_with_confidence_intervals streaming_dynamic_auc": (
            "fetch the scores and call scikit-learn's roc_auc_score"
        ),
        "cohen_kappa": "fetch the predictions and call scikit-learn's cohen_kappa_score",
        """precision_at_recall precision_recall_at_equal_thresholds recall_at_precision
        streaming_curve_points""": (
            f"compute it from tf.metrics.precision_at_thresholds and recall_at_thresholds, {_AGAIN}"
        ),
        "streaming_concat": "fetch the values of each batch, and join them with np.concatenate",
    },
    "image": {
        "bipartite_match": "match greedily in NumPy, inside tf.numpy_function",
        "connected_components": "call scipy.ndimage.label inside tf.numpy_function",
        "interpolate_spline sparse_image_warp": (
            "fit the flow with scipy.interpolate, and apply dense_image_warp"
        ),
        "single_image_random_dot_stereograms": "draw the stereogram with NumPy",
    },
    "nn": {
        "deprecated_flipped_softmax_cross_entropy_with_logits": (
            f"call tf.nn.softmax_cross_entropy_with_logits with keywords, {_AGAIN}"
        ),
        "rank_sampled_softmax_loss sampled_sparse_softmax_loss": f"call tf.nn.sampled_softmax_loss, {_AGAIN}",
        "scaled_softplus": "write alpha * tf.nn.softplus(x / alpha)",
    },
    "training": {
        "NextQueuedSequenceBatch SequenceQueueingStateSaver batch_sequences_with_states": (
            "cut the sequences into windows with tf.data, and feed each step the state that the last one gave"
        ),
        "rejection_sample resample_at_rate stratified_sample weighted_resample": (
            "call tf.data.Dataset.rejection_resample or sample_from_datasets"
        ),
    },
    "opt": {
        "AdamGSOptimizer LazyAdamGSOptimizer": (
            f"use AdamOptimizer or LazyAdamOptimizer, the same if each step has one update, {_AGAIN}"
        ),
        "DecoupledWeightDecayExtension extend_with_decoupled_weight_decay": (
            f"use AdamWOptimizer or MomentumWOptimizer, {_AGAIN}"
        ),
        "AddSignOptimizer GGTOptimizer PowerSignOptimizer RegAdagradOptimizer ShampooOptimizer": (
            f"write its rule as a subclass of tf.train.Optimizer, {_AGAIN}"
        ),
        """AGNCustomGetter AGNOptimizer DropStaleGradientOptimizer ElasticAverageCustomGetter
        ElasticAverageOptimizer ModelAverageCustomGetter ModelAverageOptimizer""": _PARAMETER_SERVERS,
        "MultitaskOptimizerWrapper": f"give each task an optimizer and a var_list of its own, {_AGAIN}",
        "VariableClippingOptimizer": f"give the variables a constraint that calls tf.clip_by_norm, {_AGAIN}",
        "ExternalOptimizerInterface": (
            "fetch the loss and its gradients, and load the variables, in a function"
        ),
    },
    "learn": {
        "read_keyed_batch_examples_shared_queue read_keyed_batch_features_shared_queue": (
            f"call tf.data.experimental.make_batched_features_dataset, {_AGAIN}"
        ),
        "ops": f"use the function of that purpose in tf.nn, tf.losses or legacy_seq2seq, {_AGAIN}",
        "models": f"write the model with tf.layers and tf.losses, {_AGAIN}",
    },
    "tpu": {
        "bfloat16_scope": "drop it to compute in float32, or set Keras's mixed_bfloat16 policy",
        """InfeedQueue infeed_dequeue infeed_dequeue_tuple infeed_enqueue infeed_enqueue_tuple outfeed_dequeue
        outfeed_dequeue_tuple outfeed_enqueue outfeed_enqueue_tuple""": (
            "pass the batch to a tf.distribute.TPUStrategy's run, and use what that returns"
        ),
        "batch_parallel core outside_compilation replicate rewrite shard": (
            "call the function directly on CPU or GPU, or through a tf.distribute.TPUStrategy's run"
        ),
        "cross_replica_sum": "drop it on one device, or call the replica context's all_reduce",
        "repeat while_loop": f"call tf.while_loop, {_AGAIN}",
    },
    "batching": {"": "batch requests in TensorFlow Serving"},
    "constrained_optimization": {"": "use the package tensorflow_constrained_optimization"},
    "ffmpeg": {"": "decode with tf.audio.decode_wav, or run ffmpeg before training"},
    "grid_rnn": {"": f"write the cell as a subclass of tf.nn.rnn_cell.RNNCell, {_AGAIN}"},
    "input_pipeline": {"": "cycle through the items with tf.data.Dataset.repeat"},
    "integrate": {"": "use tensorflow_probability's math.ode solvers"},
    "kernel_methods": {"": f"map the features with a fixed random matrix and a cosine, {_AGAIN}"},
    "labeled_tensor": {"": "use plain tensors and axis numbers"},
    "memory_stats": {"": "call tf.config.experimental.get_memory_info between steps"},
    "mixed_precision": {"": "train in float32, or use keras.optimizers.LossScaleOptimizer"},
    "model_pruning": {"": "prune with tensorflow_model_optimization"},
    "optimizer_v2": {"": f"use the optimizer of the same name in tf.train, {_AGAIN}"},
    "periodic_resample": {"": "rearrange with tf.nn.depth_to_space, or tf.reshape and tf.transpose"},
    "proto": {"": "call tf.io.decode_proto or tf.io.encode_proto"},
    "quantization": {"": "use the function of the same name in tf.quantization"},
    "recurrent": {"": f"call tf.nn.dynamic_rnn or tf.scan, {_AGAIN}"},
    "reduce_slice_ops": {"": "use tf.math.segment_sum or its like"},
    "resampler": {"": "sample with keras.ops.image.map_coordinates"},
    "solvers": {"": "use tf.linalg.experimental.conjugate_gradient or scipy.sparse.linalg"},
    "sparsemax": {"": "use keras.ops.sparsemax"},
    "specs": {"": f"write the layers out with slim, {_AGAIN}"},
    "staging": {"": "prefetch with tf.data.experimental.prefetch_to_device"},
    "summary": {
        "": f"call tf.summary.scalar and its like, and write them with tf.summary.FileWriter, {_AGAIN}"
    },
    "deprecated": {"audio_summary": f"call tf.summary.audio, {_AGAIN}"},
}

_PYTHON_CODE = {
    "layers": {
        "experimental": "drop the decorator, which only logs a warning",
        "DataFrameColumn InputLayer check_feature_columns": f"use the columns of tf.feature_column, {_AGAIN}",
        """ProblemType binary_svm_target get_default_binary_metrics_for_eval multi_class_target
        regression_target""": f"compute the loss and the metrics in a model_fn, {_AGAIN}",
    },
    "framework": {
        "BoundedTensorSpec": "use tf.TensorSpec, and keep the bounds beside it",
        "VariableDeviceChooser": _PARAMETER_SERVERS,
        "arg_scoped_arguments": "list the parameters with inspect.signature",
        "convolutional_delta_orthogonal convolutional_orthogonal_1d convolutional_orthogonal_2d "
        "convolutional_orthogonal_3d": (
            "build the kernel from tf.orthogonal_initializer in a function of the shape"
        ),
        "fuse_op get_graph_from_inputs get_placeholders": (
            "TF2 has no global graph: pass the tensors themselves"
        ),
        """load_and_remap_matrix_initializer load_embedding_initializer
        load_linear_multiclass_bias_initializer load_variable_slot_initializer""": (
            "read the matrix with tf.train.load_variable, and reorder it with NumPy"
        ),
        "prepend_name_scope strip_name_scope": "edit the name as a string",
    },
    "lookup": {
        "InitializableLookupTableBase LookupInterface TableInitializerBase": (
            f"use HashTable with one of the stock initializers, {_AGAIN}"
        )
    },
    "slim.model_analyzer": {
        "analyze_ops tensor_description": "print analyze_vars, or the shapes of the tensors"
    },
    "training": {
        "FeedingQueueRunner": "feed the step from tf.data.Dataset.from_generator",
        "GreedyLoadBalancingStrategy RandomStrategy byte_size_load_fn": _PARAMETER_SERVERS,
        "parse_values": f"call the parse method of an HParams, {_AGAIN}",
    },
    "learn": {
        """BaseEstimator DynamicRnnEstimator Evaluable LogisticRegressor Trainable Head ProblemType TaskType
        head binary_svm_head multi_class_head multi_head multi_label_head no_op_train_fn
        poisson_regression_head regression_head""": f"write a model_fn for tf.estimator.Estimator, {_AGAIN}",
        "ExportStrategy InputFnOps build_parsing_serving_input_fn make_export_strategy utils": (
            f"export with tf.estimator.export and the estimator's export_saved_model, {_AGAIN}"
        ),
        """datasets.DATASETS datasets.SYNTHETIC datasets.load_boston datasets.load_iris
        datasets.make_dataset""": ("load or make the arrays with scikit-learn's datasets"),
        """preprocessing.ByteProcessor preprocessing.CategoricalProcessor preprocessing.TOKENIZER_RE
        preprocessing.setup_processor_data_feeder""": (
            "number the values with a dict, or scikit-learn's encoders"
        ),
        "NotFittedError": "test tf.train.latest_checkpoint of the model's folder",
        "PredictionKey": "write the key as a string",
        "evaluate graph_actions infer run_feeds run_n train": f"write the loop on a tf.Session, {_AGAIN}",
        """extract_dask_data extract_dask_labels extract_pandas_data extract_pandas_labels
        extract_pandas_matrix""": "call the data frame's to_numpy",
        "io": f"write an input function that returns a tf.data.Dataset, {_AGAIN}",
    },
    "tpu": {
        "AsyncCheckpointSaverHook": f"use tf.train.CheckpointSaverHook, {_AGAIN}",
        "export_estimator_savedmodel": f"call the estimator's export_saved_model, {_AGAIN}",
        """DeviceAssignment TPUDistributionStrategy Topology device_assignment initialize_system
        keras_to_tpu_model shutdown_system""": "drop it on CPU or GPU, or set up a tf.distribute.TPUStrategy",
        "profiler": "use tf.profiler.experimental",
    },
    "autograph": {"": "decorate the function with tf.function, which converts it"},
    "checkpoint": {"": "put the state on a tf.Module, which tf.train.Checkpoint tracks"},
    "cloud": {"": "export the table to files, and read those with tf.data"},
    "compiler": {"": "drop it, and give the step's tf.function jit_compile=True"},
    "copy_graph": {"": "call the function that builds the ops a second time"},
    "eager": {"": "eager code is nearly TF2: use tf.Variable, tf.GradientTape and Keras layers"},
    "graph_editor": {
        "": "a traced function cannot be edited: call the model's function with the other inputs"
    },
    "receptive_field": {"": "compute it from the kernel sizes and strides"},
    "remote_fused_graph": {"": "convert the model with tf.lite, and use a delegate"},
    "rpc": {"": "make the call with grpc, outside the step"},
    "stat_summarizer": {"": "use tf.profiler.experimental"},
    "testing": {"": "use tf.test"},
    "timeseries": {"": f"write the model as a model_fn for tf.estimator.Estimator, {_AGAIN}"},
    "util": {
        "loader": "call tf.load_op_library, with the ops built against TF2",
        "ops_used_by_graph_def stripped_op_list_for_graph": "walk the graph of a concrete function",
    },
}


def _rows(table: dict[str, dict[str, str]], kind: Kind) -> list[Row]:
    return [
        row
        for package, groups in table.items()
        for names, advice in groups.items()
        for name in names.split() or [""]
        for row in refused(f"contrib.{package}.{name}".rstrip("."), advice, kind)
    ]


ROWS: list[Row] = [*_rows(_GRAPH_CODE, Kind.OP), *_rows(_PYTHON_CODE, Kind.PYTHON)]
