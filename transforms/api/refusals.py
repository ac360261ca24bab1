"""Families with no faithful translation yet, each with the way forward."""

from __future__ import annotations

from transforms.api.builders import refused
from transforms.api.rows import Kind, Row

PYTHON = Kind.PYTHON

_QUEUES = "FIFOQueue PaddingFIFOQueue PriorityQueue QueueBase RandomShuffleQueue"

ROWS: list[Row] = [
    *refused(
        "train.batch train.batch_join train.maybe_batch train.maybe_batch_join",
        "build the examples as a tf.data.Dataset and call .batch()",
    ),
    *refused(
        """train.shuffle_batch train.shuffle_batch_join train.maybe_shuffle_batch
        train.maybe_shuffle_batch_join""",
        "build the examples as a tf.data.Dataset and call .shuffle(min_after_dequeue).batch()",
    ),
    *refused(
        """train.input_producer train.limit_epochs train.range_input_producer train.slice_input_producer
        train.string_input_producer""",
        "use tf.data.Dataset.from_tensor_slices(...).shuffle(...).repeat(num_epochs)",
    ),
    *refused(
        "train.QueueRunner train.add_queue_runner train.queue_runner train.start_queue_runners",
        "delete it once the input is a tf.data.Dataset, which needs no threads",
        PYTHON,
    ),
    *refused(
        f"{_QUEUES} queue io.PaddingFIFOQueue io.PriorityQueue io.QueueBase io.RandomShuffleQueue",
        "feed the step from tf.data.Dataset.from_generator(...).prefetch(...)",
    ),
    *refused("train.match_filenames_once io.match_filenames_once", "list the files with tf.io.gfile.glob"),
    *refused("TFRecordReader", "read the files with tf.data.TFRecordDataset"),
    *refused("TextLineReader", "read the files with tf.data.TextLineDataset"),
    *refused("FixedLengthRecordReader", "read the files with tf.data.FixedLengthRecordDataset"),
    *refused(
        "IdentityReader LMDBReader ReaderBase WholeFileReader",
        "map tf.io.read_file over a tf.data.Dataset of file names",
    ),
    *refused(
        """contrib.slim.data_decoder contrib.slim.data_provider contrib.slim.dataset
        contrib.slim.dataset_data_provider contrib.slim.parallel_reader contrib.slim.prefetch_queue
        contrib.slim.python.slim.data contrib.slim.queues contrib.slim.tfexample_decoder""",
        "read with tf.data.TFRecordDataset and decode with tf.io.parse_single_example",
    ),
    *refused(
        "contrib.slim.evaluation",
        "restore each of tf.train.checkpoints_iterator(...) and loop over the data",
        PYTHON,
    ),
    *refused("contrib.learn", "write the model as a Keras model with a training loop", PYTHON),
    *refused("contrib.tpu tpu", "train under tf.distribute.TPUStrategy", PYTHON),
    *refused(
        "contrib.learn.datasets",
        "load the arrays with keras.datasets, or read the files with NumPy",
        PYTHON,
    ),
    *refused("contrib.learn.preprocessing", "use keras.layers.TextVectorization", PYTHON),
    *refused(
        "init_scope",
        "delete it if it only creates variables; in TF2 anything else in it would run once, not in each step",
        PYTHON,
    ),
    *refused(
        "saved_model contrib.predictor contrib.saved_model",
        "put the variables and a tf.function on a tf.Module, and call tf.saved_model.save or load",
        PYTHON,
    ),
    *refused(
        """AttrValue GraphDef MetaGraphDef NameAttrList NodeDef TensorInfo graph_util import_graph_def
        io.write_graph train.write_graph""",
        "TF2 has no global graph: save and load a tf.function with tf.saved_model",
        PYTHON,
    ),
    *refused("lite", "convert with tf.lite.TFLiteConverter.from_concrete_functions", PYTHON),
    *refused(
        "distributions contrib.bayesflow contrib.distributions",
        "use the class of the same name in tensorflow_probability",
    ),
    *refused(
        """contrib.distribute distribute train.ClusterDef train.ClusterSpec train.JobDef train.Server
        train.ServerDef""",
        "drop it to train on one machine, or create the variables under a tf.distribute strategy",
        PYTHON,
    ),
    *refused(
        "profiler contrib.tfprof python.client.timeline python.debug",
        "use tf.profiler.experimental or tf.debugging.experimental",
        PYTHON,
    ),
    *refused(
        "get_session_handle get_session_tensor delete_session_tensor",
        "keep the tensor itself: in TF2 it stays on its device",
    ),
    *refused(
        "ConditionalAccumulator SparseConditionalAccumulator sparse.SparseConditionalAccumulator",
        "accumulate in a tf.Variable with assign_add",
    ),
    *refused(
        """contrib.quantize nn.quantized_avg_pool nn.quantized_conv2d nn.quantized_max_pool
        nn.quantized_relu_x quantize_v2""",
        "quantize with tf.lite or tensorflow_model_optimization",
    ),
    *refused("contrib.image", "use the affine transforms in keras.ops.image"),
]
