"""Queues, readers and slim's data modules. `passes/queues.py` rewrites the rows that have no target."""

from __future__ import annotations

from transforms.api.builders import refused, renamed
from transforms.api.rows import Kind, Row

QUEUE, PYTHON = Kind.QUEUE, Kind.PYTHON
_SLIM = "contrib.slim"

PRODUCERS = {
    "tf.train.string_input_producer": """string_tensor num_epochs shuffle seed capacity shared_name name
        cancel_op""",
    "tf.train.range_input_producer": "limit num_epochs shuffle seed capacity shared_name name",
    "tf.train.input_producer": """input_tensor element_shape num_epochs shuffle seed capacity shared_name
        summary_name name cancel_op""",
}
SLICE_PRODUCER = "tf.train.slice_input_producer"

_REST = "allow_smaller_final_batch shared_name name"
_SHUFFLED = "batch_size capacity min_after_dequeue"
BATCHERS = {
    "tf.train.batch": f"tensors batch_size num_threads capacity enqueue_many shapes dynamic_pad {_REST}",
    "tf.train.maybe_batch": f"""tensors keep_input batch_size num_threads capacity enqueue_many shapes
        dynamic_pad {_REST}""",
    "tf.train.batch_join": f"tensors_list batch_size capacity enqueue_many shapes dynamic_pad {_REST}",
    "tf.train.maybe_batch_join": f"""tensors_list keep_input batch_size capacity enqueue_many shapes
        dynamic_pad {_REST}""",
    "tf.train.shuffle_batch": f"tensors {_SHUFFLED} num_threads seed enqueue_many shapes {_REST}",
    "tf.train.maybe_shuffle_batch": f"""tensors {_SHUFFLED} keep_input num_threads seed enqueue_many shapes
        {_REST}""",
    "tf.train.shuffle_batch_join": f"tensors_list {_SHUFFLED} seed enqueue_many shapes {_REST}",
    "tf.train.maybe_shuffle_batch_join": f"""tensors_list {_SHUFFLED} keep_input seed enqueue_many shapes
        {_REST}""",
}
_BUCKETING = """num_threads capacity bucket_capacities shapes dynamic_pad allow_smaller_final_batch keep_input
    shared_name name"""
BUCKETS = {
    "tf.contrib.training.bucket": f"tensors which_bucket batch_size num_buckets {_BUCKETING}",
    "tf.contrib.training.bucket_by_sequence_length": f"""input_length tensors batch_size bucket_boundaries
        {_BUCKETING}""",
}
_EPOCHS = "randomize_input num_epochs queue_capacity"
_EXAMPLES = f"file_pattern batch_size reader {_EPOCHS} num_threads read_batch_size parse_fn name seed"
_FEATURES = f"file_pattern batch_size features reader {_EPOCHS}"
BATCH_READERS = {
    "tf.contrib.learn.read_batch_examples": _EXAMPLES,
    "tf.contrib.learn.read_keyed_batch_examples": _EXAMPLES,
    "tf.contrib.learn.read_batch_features": f"""{_FEATURES} feature_queue_capacity reader_num_threads
        num_enqueue_threads parse_fn name read_batch_size""",
    "tf.contrib.learn.read_keyed_batch_features": f"""{_FEATURES} reader_num_threads feature_queue_capacity
        num_enqueue_threads parse_fn name read_batch_size""",
    "tf.contrib.learn.read_batch_record_features": f"""file_pattern batch_size features {_EPOCHS}
        reader_num_threads name""",
}
READERS = {
    "tf.TFRecordReader": "name options",
    "tf.TextLineReader": "skip_header_lines name",
    "tf.FixedLengthRecordReader": "record_bytes header_bytes footer_bytes hop_bytes name encoding",
    "tf.WholeFileReader": "name",
    "tf.IdentityReader": "name",
}
BUFFERS = {
    "tf.queue.FIFOQueue": "capacity dtypes shapes names shared_name name",
    "tf.queue.PaddingFIFOQueue": "capacity dtypes shapes names shared_name name",
    "tf.queue.PriorityQueue": "capacity types shapes names shared_name name",
    "tf.queue.RandomShuffleQueue": "capacity min_after_dequeue dtypes shapes names seed shared_name name",
}
RUNNER = "tf.train.QueueRunner"
ADD_RUNNER = "tf.train.add_queue_runner"
START_RUNNERS = "tf.train.start_queue_runners"
RUNNERS_BLOCK = f"tf.{_SLIM}.queues.QueueRunners"
PROVIDER = f"tf.{_SLIM}.dataset_data_provider.DatasetDataProvider"
PREFETCH = f"tf.{_SLIM}.prefetch_queue.prefetch_queue"
PARALLEL_READ = f"tf.{_SLIM}.parallel_reader.parallel_read"
SINGLE_PASS_READ = f"tf.{_SLIM}.parallel_reader.single_pass_read"
DECODER = f"tf.{_SLIM}.tfexample_decoder.TFExampleDecoder"

_REWRITTEN = {
    **PRODUCERS,
    **BATCHERS,
    **BUCKETS,
    **BATCH_READERS,
    SLICE_PRODUCER: "tensor_list num_epochs shuffle seed capacity shared_name name",
    RUNNER: "queue enqueue_ops close_op cancel_op queue_closed_exception_types",
    ADD_RUNNER: "qr collection",
    START_RUNNERS: "sess coord daemon start collection",
    RUNNERS_BLOCK: "session",
    PROVIDER: """dataset num_readers reader_kwargs shuffle num_epochs common_queue_capacity common_queue_min
        record_key seed scope""",
    PREFETCH: "tensors capacity num_threads dynamic_pad shared_name name",
    PARALLEL_READ: """data_sources reader_class num_epochs num_readers reader_kwargs shuffle dtypes capacity
        min_after_dequeue seed scope""",
    SINGLE_PASS_READ: "data_sources reader_class reader_kwargs scope",
}
_HANDLERS = {
    "TFExampleDecoder": "ExampleDecoder",
    "ItemHandler": "ItemHandler",
    "ItemHandlerCallback": "CallbackItem",
    "BoundingBox": "BoxesItem",
    "Tensor": "TensorItem",
    "LookupTensor": "LookupItem",
    "BackupHandler": "BackupItem",
    "SparseTensor": "SparseItem",
    "Image": "ImageItem",
}

ROWS: list[Row] = [
    *(
        Row(name, QUEUE, params=tuple(params.split()), advice="call it directly, by this name")
        for name, params in _REWRITTEN.items()
    ),
    *(Row(name, QUEUE, f"tf2_support{name[2:]}", tuple(params.split())) for name, params in READERS.items()),
    *(Row(name, QUEUE, name, tuple(params.split())) for name, params in BUFFERS.items()),
    Row("tf.train.limit_epochs", Kind.EFFECT, "tf2_support.limit_epochs", ("tensor", "num_epochs", "name")),
    Row("tf.data.Iterator.from_string_handle", QUEUE, "tf2_support.Iterator.from_string_handle"),
    *renamed(Kind.OP, {"train.match_filenames_once io.match_filenames_once": "io.matching_files"}),
    *renamed(
        PYTHON,
        {
            f"{_SLIM}.dataset.Dataset": "tf2_support.DatasetDescription",
            f"{_SLIM}.data_decoder.DataDecoder": "tf2_support.DataDecoder",
            f"{_SLIM}.parallel_reader.get_data_files": "tf2_support.get_data_files",
            **{f"{_SLIM}.tfexample_decoder.{old}": f"tf2_support.{new}" for old, new in _HANDLERS.items()},
        },
    ),
    *refused("LMDBReader ReaderBase", "read the records in Python, for tf.data.Dataset.from_generator"),
    *refused("queue.QueueBase", "choose between datasets with tf.data.Dataset.choose_from_datasets"),
    *refused("train.LooperThread", "call the function from a threading.Thread of your own", PYTHON),
    *refused(
        f"{_SLIM}.parallel_reader.ParallelReader", "call slim.parallel_reader.parallel_read instead", PYTHON
    ),
    *refused(
        f"{_SLIM}.data_provider.DataProvider", "keep the tensors in a dict, by the names of the items", PYTHON
    ),
    *refused(f"{_SLIM}.queues.NestedQueueRunnerError", "delete it: datasets need no runners", PYTHON),
]

_SLIM_MODULES = "data_decoder data_provider dataset dataset_data_provider parallel_reader prefetch_queue"
_PRIVATE_INPUT = (
    *PRODUCERS,
    *BATCHERS,
    SLICE_PRODUCER,
    "tf.train.limit_epochs",
    "tf.train.match_filenames_once",
)

ALIASES = {
    **{
        f"tf.{module}{name.rpartition('.')[2]}": name
        for name in (*BUFFERS, "tf.queue.QueueBase")
        for module in ("", "io.", "python.ops.data_flow_ops.")
        if (module, name) != ("io.", "tf.queue.FIFOQueue")
    },
    **{f"tf.python.ops.io_ops{name[2:]}": name for name in READERS},
    **{f"tf.python.training.input.{name.rpartition('.')[2]}": name for name in _PRIVATE_INPUT},
    **{
        f"tf.{module}.{name.rpartition('.')[2]}": name
        for name in (RUNNER, ADD_RUNNER, START_RUNNERS)
        for module in (
            "train.queue_runner",
            "python.training.queue_runner",
            "python.training.queue_runner_impl",
        )
    },
    **{
        f"tf.{_SLIM}.python.slim.data.{module}": f"tf.{_SLIM}.{module}"
        for module in (*_SLIM_MODULES.split(), "tfexample_decoder")
    },
    **{
        f"tf.contrib.learn.{module}.{name.rpartition('.')[2]}": name
        for name in BATCH_READERS
        for module in ("io", "io.graph_io")
    },
    f"tf.{_SLIM}.python.slim.queues": f"tf.{_SLIM}.queues",
}
