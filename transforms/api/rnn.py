"""RNN cells and the functions that run them. They keep their names and arguments."""

from __future__ import annotations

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
    "static_rnn": "cell inputs initial_state dtype sequence_length scope",
    "static_bidirectional_rnn": f"cell_fw cell_bw inputs {_BOTH_STATES} dtype sequence_length scope",
}
_CONTRIB_CELLS = {
    "LSTMBlockCell": "num_units forget_bias cell_clip use_peephole dtype reuse name",
    "OutputProjectionWrapper": "cell output_size activation reuse",
}
_STACKED = """cells_fw cells_bw inputs initial_states_fw initial_states_bw dtype sequence_length
    parallel_iterations time_major scope swap_memory"""
_DECODER = "decoder_inputs initial_state cell loop_function scope"
_BY_EXAMPLE = "logits targets weights average_across_timesteps softmax_loss_function name"
_SEQUENCE_LOSS = """logits targets weights average_across_timesteps average_across_batch sum_over_timesteps
    sum_over_batch softmax_loss_function name"""


def _rows(module: str, kind: Kind, table: dict[str, str]) -> list[Row]:
    return [
        Row(f"{module}.{name}", kind, f"tf2_support.{name}", tuple(params.split()))
        for name, params in table.items()
    ]


ROWS: list[Row] = [
    *_rows("tf.nn.rnn_cell", Kind.CELL, _CELLS),
    *_rows("tf.nn.rnn_cell", Kind.OP, {"LSTMStateTuple": "c h"}),
    *_rows("tf.nn", Kind.LAYER, _LOOPS),
    *_rows("tf.contrib.rnn", Kind.CELL, _CONTRIB_CELLS),
    *_rows("tf.contrib.rnn", Kind.LAYER, {"stack_bidirectional_dynamic_rnn": _STACKED}),
    *_rows("tf.contrib.legacy_seq2seq", Kind.LAYER, {"rnn_decoder": _DECODER}),
    *_rows("tf.contrib.legacy_seq2seq", Kind.OP, {"sequence_loss_by_example": _BY_EXAMPLE}),
    *_rows("tf.contrib.seq2seq", Kind.OP, {"sequence_loss": _SEQUENCE_LOSS}),
]

ALIASES = {
    **{f"tf.contrib.rnn.{name}": f"tf.nn.rnn_cell.{name}" for name in [*_CELLS, "LSTMStateTuple"]},
    **{f"tf.contrib.rnn.{name}": f"tf.nn.{name}" for name in ("static_rnn", "static_bidirectional_rnn")},
    "tf.contrib.rnn.LayerRNNCell": "tf.nn.rnn_cell.RNNCell",
    "tf.python.ops.rnn": "tf.nn",
    "tf.python.ops.rnn_cell": "tf.nn.rnn_cell",
    "tf.python.ops.rnn_cell_impl": "tf.nn.rnn_cell",
    "tf.python.ops.rnn_cell_impl.LayerRNNCell": "tf.nn.rnn_cell.RNNCell",
}
