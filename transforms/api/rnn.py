"""RNN cells and the functions that run them. They keep their names and arguments."""

from __future__ import annotations

from transforms.api.contrib_rows import supported
from transforms.api.rows import Kind, Row

_NAMED = "reuse name dtype"
_CELLS = {
    "RNNCell": "trainable name dtype",
    "BasicRNNCell": f"num_units activation {_NAMED}",
    "BasicLSTMCell": f"num_units forget_bias state_is_tuple activation {_NAMED}",
    "GRUCell": "num_units activation reuse kernel_initializer bias_initializer name dtype",
    "LSTMCell": f"""num_units use_peepholes cell_clip initializer num_proj proj_clip num_unit_shards
        num_proj_shards forget_bias state_is_tuple activation {_NAMED}""",
    "MultiRNNCell": "cells state_is_tuple",
    "DeviceWrapper": "cell device",
    "DropoutWrapper": """cell input_keep_prob output_keep_prob state_keep_prob variational_recurrent
        input_size dtype seed dropout_state_filter_visitor""",
    "ResidualWrapper": "cell residual_fn",
}
_DYNAMIC = "dtype parallel_iterations swap_memory time_major scope"
_BOTH_STATES = "initial_state_fw initial_state_bw"
_LOOPS = {
    "dynamic_rnn": f"cell inputs sequence_length initial_state {_DYNAMIC}",
    "bidirectional_dynamic_rnn": f"cell_fw cell_bw inputs sequence_length {_BOTH_STATES} {_DYNAMIC}",
    "raw_rnn": "cell loop_fn parallel_iterations swap_memory scope",
    "static_rnn": "cell inputs initial_state dtype sequence_length scope",
    "static_bidirectional_rnn": f"cell_fw cell_bw inputs {_BOTH_STATES} dtype sequence_length scope",
}
_CONTRIB_CELLS = {
    "AttentionCellWrapper": "cell attn_length attn_size attn_vec_size input_size state_is_tuple reuse",
    "CompiledWrapper": "cell compile_stateful",
    "ConvLSTMCell": """conv_ndims input_shape output_channels kernel_shape use_bias skip_connection
        forget_bias initializers name""",
    **dict.fromkeys(("Conv1DLSTMCell", "Conv2DLSTMCell", "Conv3DLSTMCell"), "name"),
    "CoupledInputForgetGateLSTMCell": """num_units use_peepholes initializer num_proj proj_clip
        num_unit_shards num_proj_shards forget_bias state_is_tuple activation reuse layer_norm norm_gain
        norm_shift""",
    "EmbeddingWrapper": "cell embedding_classes embedding_size initializer reuse",
    "FusedRNNCellAdaptor": "cell use_dynamic_rnn",
    **dict.fromkeys(("GRUBlockCell", "GRUBlockCellV2"), "num_units cell_size reuse name"),
    "HighwayWrapper": "cell couple_carry_transform_gates carry_bias_init",
    "IndRNNCell": f"num_units activation {_NAMED}",
    "InputProjectionWrapper": "cell num_proj activation input_size reuse",
    "LayerNormBasicLSTMCell": """num_units forget_bias input_size activation layer_norm norm_gain norm_shift
        dropout_keep_prob dropout_prob_seed reuse""",
    "LSTMBlockCell": "num_units forget_bias cell_clip use_peephole dtype reuse name",
    "LSTMBlockFusedCell": "num_units forget_bias cell_clip use_peephole reuse dtype name",
    "NASCell": "num_units num_proj use_bias reuse",
    "OutputProjectionWrapper": "cell output_size activation reuse",
    "SRUCell": "num_units activation reuse name",
    "TimeReversedFusedRNN": "cell",
    "UGRNNCell": "num_units initializer forget_bias activation reuse",
}
_CUDNN_CELLS = {
    "CudnnCompatibleGRUCell": "num_units reuse kernel_initializer",
    "CudnnCompatibleLSTMCell": "num_units reuse",
}
_STACKED = "cells_fw cells_bw inputs initial_states_fw initial_states_bw dtype sequence_length"
_STACKS = {
    "stack_bidirectional_rnn": f"{_STACKED} scope",
    "stack_bidirectional_dynamic_rnn": f"{_STACKED} parallel_iterations time_major scope swap_memory",
}
_CONTRIB = "tf.contrib.rnn"
_CORE_CELLS = f"{_CONTRIB}.python.ops.core_rnn_cell"
_IMPLEMENTATION = "tf.python.ops.rnn_cell_impl"
_STARTS = "bias_initializer kernel_initializer"

ROWS: list[Row] = [
    *supported("tf.nn.rnn_cell", Kind.CELL, _CELLS),
    *supported("tf.nn.rnn_cell", Kind.OP, {"LSTMStateTuple": "c h"}),
    *supported("tf.nn", Kind.LAYER, _LOOPS),
    *supported(_CONTRIB, Kind.CELL, _CONTRIB_CELLS),
    *supported(_CONTRIB, Kind.LAYER, _STACKS),
    *supported(_CONTRIB, Kind.OP, {"transpose_batch_time": "x"}),
    *supported("tf.contrib.cudnn_rnn", Kind.CELL, _CUDNN_CELLS),
    # What hand-written cells import from private modules.
    *supported(
        _CORE_CELLS,
        Kind.LAYER,
        {
            "_linear=rnn_linear": f"args output_size bias {_STARTS}",
            "_Linear=RNNLinear": f"args output_size build_bias {_STARTS}",
        },
    ),
    *supported(
        _IMPLEMENTATION, Kind.OP, {"_zero_state_tensors=zero_state_tensors": "state_size batch_size dtype"}
    ),
    Row(f"{_IMPLEMENTATION}._WEIGHTS_VARIABLE_NAME", Kind.PYTHON, '"kernel"'),
    Row(f"{_IMPLEMENTATION}._BIAS_VARIABLE_NAME", Kind.PYTHON, '"bias"'),
    *supported(_IMPLEMENTATION, Kind.PYTHON, {"assert_like_rnncell": "cell_name cell"}),
]

ALIASES = {
    **{f"{_CONTRIB}.{name}": f"tf.nn.rnn_cell.{name}" for name in [*_CELLS, "LSTMStateTuple"]},
    **{
        f"{_CONTRIB}.{name}": f"tf.nn.{name}"
        for name in ("static_rnn", "static_bidirectional_rnn", "static_state_saving_rnn")
    },
    f"{_CONTRIB}.LayerRNNCell": "tf.nn.rnn_cell.RNNCell",
    **{
        f"{_CONTRIB}.python.ops.{module}": _CONTRIB
        for module in ("core_rnn_cell", "fused_rnn_cell", "gru_ops", "lstm_ops", "rnn", "rnn_cell")
    },
    "tf.python.ops.rnn": "tf.nn",
    "tf.python.ops.rnn._transpose_batch_time": f"{_CONTRIB}.transpose_batch_time",
    "tf.python.ops.rnn_cell": "tf.nn.rnn_cell",
    _IMPLEMENTATION: "tf.nn.rnn_cell",
    f"{_IMPLEMENTATION}.LayerRNNCell": "tf.nn.rnn_cell.RNNCell",
    # Where earlier releases kept them.
    **{
        f"{module}.{name}": f"{_CORE_CELLS}.{name}"
        for module in ("tf.nn.rnn_cell", f"{_CONTRIB}.python.ops.core_rnn_cell_impl")
        for name in ("_linear", "_Linear")
    },
    f"{_CONTRIB}.python.ops.core_rnn_cell_impl": _CONTRIB,
    f"{_CONTRIB}.python.ops.core_rnn": _CONTRIB,
}
