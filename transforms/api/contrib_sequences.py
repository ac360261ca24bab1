"""contrib's libraries for sequences: seq2seq, legacy_seq2seq and crf. They keep their arguments."""

from __future__ import annotations

from transforms.api.builders import literal, spell
from transforms.api.contrib_rows import supported
from transforms.api.rows import Call, Kind, Row, Unsupported

_LEGACY, _SEQ2SEQ, _CRF = (f"tf.contrib.{name}" for name in ("legacy_seq2seq", "seq2seq", "crf"))
LOG_LIKELIHOOD = f"{_CRF}.crf_log_likelihood"

_BOTH = "encoder_inputs decoder_inputs cell"
_VOCABULARIES = "num_encoder_symbols num_decoder_symbols embedding_size"
_FED_BACK = "output_projection feed_previous"
_LEGACY_MODELS = {
    "rnn_decoder": "decoder_inputs initial_state cell loop_function scope",
    "basic_rnn_seq2seq": f"{_BOTH} dtype scope",
    "tied_rnn_seq2seq": f"{_BOTH} loop_function dtype scope",
    "embedding_rnn_decoder": f"""decoder_inputs initial_state cell num_symbols embedding_size {_FED_BACK}
        update_embedding_for_previous scope""",
    "embedding_rnn_seq2seq": f"{_BOTH} {_VOCABULARIES} {_FED_BACK} dtype scope",
    "attention_decoder": """decoder_inputs initial_state attention_states cell output_size num_heads
        loop_function dtype scope initial_state_attention""",
    "embedding_attention_decoder": f"""decoder_inputs initial_state attention_states cell num_symbols
        embedding_size num_heads output_size {_FED_BACK} update_embedding_for_previous dtype scope
        initial_state_attention""",
    "embedding_attention_seq2seq": f"""{_BOTH} {_VOCABULARIES} num_heads {_FED_BACK} dtype scope
        initial_state_attention""",
    "model_with_buckets": """encoder_inputs decoder_inputs targets weights buckets seq2seq
        softmax_loss_function per_example_loss name""",
}
_WEIGHTED = "logits targets weights average_across_timesteps"
_LEGACY_LOSSES = {
    "sequence_loss_by_example": f"{_WEIGHTED} softmax_loss_function name",
    "sequence_loss=legacy_sequence_loss": f"{_WEIGHTED} average_across_batch softmax_loss_function name",
}

_TOKENS = "embedding start_tokens end_token"
_SCORING = "probability_fn score_mask_value dtype custom_key_value_fn name"
# These objects hold tensors, so each trace must make its own, as it does the outputs of a layer.
_DECODING = {
    "LuongAttention": f"num_units memory memory_sequence_length scale {_SCORING}",
    "BahdanauAttention": f"num_units memory memory_sequence_length normalize {_SCORING}",
    "TrainingHelper": "inputs sequence_length time_major name",
    "ScheduledEmbeddingTrainingHelper": """inputs sequence_length embedding sampling_probability time_major
        seed scheduling_seed name""",
    "GreedyEmbeddingHelper": _TOKENS,
    "SampleEmbeddingHelper": f"{_TOKENS} softmax_temperature seed",
    "InferenceHelper": "sample_fn sample_shape sample_dtype start_inputs end_fn next_inputs_fn",
    "CustomHelper": "initialize_fn sample_fn next_inputs_fn sample_ids_shape sample_ids_dtype",
    "BasicDecoder": "cell helper initial_state output_layer",
    "AttentionMechanism Decoder=SequenceDecoder Helper=DecoderHelper": "",
    "dynamic_decode": """decoder output_time_major impute_finished maximum_iterations parallel_iterations
        swap_memory scope""",
}
_WRAPPER = """cell attention_mechanism attention_layer_size alignment_history cell_input_fn output_attention
    initial_cell_state name attention_layer attention_fn dtype"""
_SEQ2SEQ_OPS = {
    "AttentionWrapperState": "cell_state attention time alignments alignment_history attention_state",
    "BasicDecoderOutput": "rnn_output sample_id",
    "BeamSearchDecoderOutput": "scores predicted_ids parent_ids",
    "BeamSearchDecoderState": "cell_state log_probs finished lengths accumulated_attention_probs",
    "FinalBeamSearchDecoderOutput": "predicted_ids beam_search_decoder_output",
    "gather_tree": "step_ids parent_ids max_sequence_lengths end_token name",
    "hardmax": "logits name",
    "sequence_loss": f"""{_WEIGHTED} average_across_batch sum_over_timesteps sum_over_batch
        softmax_loss_function name""",
    "tile_batch": "t multiplier name",
}
_ATTENTION_PARTS = {
    "_BaseAttentionMechanism=MemoryAttention": """query_layer memory probability_fn memory_sequence_length
        memory_layer check_inner_dims_defined score_mask_value custom_key_value_fn name""",
    "_compute_attention=compute_attention": "attention_mechanism cell_output attention_state attention_layer",
}
_BEAM_SEARCH = f"""cell {_TOKENS} initial_state beam_width output_layer length_penalty_weight
    coverage_penalty_weight reorder_tensor_arrays"""
_CRF_OPS = {
    "crf_binary_score": "tag_indices sequence_lengths transition_params",
    "crf_decode": "potentials transition_params sequence_length",
    "crf_log_norm": "inputs sequence_lengths transition_params",
    "crf_sequence_score": "inputs tag_indices sequence_lengths transition_params",
    "crf_unary_score": "tag_indices sequence_lengths inputs",
}


def _beam_search(call: Call) -> str:
    # A value that is only known at run time is checked then.
    if literal(call.arguments.get("coverage_penalty_weight", "0")) not in (0, ...):
        raise Unsupported("the coverage penalty has no translation", "drop it, or rescore the finished beams")
    return spell("tf2_support.BeamSearchDecoder", call)


ROWS: list[Row] = [
    *supported(_LEGACY, Kind.LAYER, _LEGACY_MODELS),
    *supported(_LEGACY, Kind.OP, _LEGACY_LOSSES),
    *supported(_SEQ2SEQ, Kind.LAYER, _DECODING),
    *supported(_SEQ2SEQ, Kind.CELL, {"AttentionWrapper": _WRAPPER}),
    *supported(_SEQ2SEQ, Kind.OP, _SEQ2SEQ_OPS),
    *supported(f"{_SEQ2SEQ}.python.ops.attention_wrapper", Kind.LAYER, _ATTENTION_PARTS),
    *(
        row._replace(rewrite=_beam_search)
        for row in supported(_SEQ2SEQ, Kind.LAYER, {"BeamSearchDecoder": _BEAM_SEARCH})
    ),
    *supported(_CRF, Kind.OP, _CRF_OPS),
    *supported(
        _CRF, Kind.LAYER, {"crf_log_likelihood": "inputs tag_indices sequence_lengths transition_params"}
    ),
    *supported(_CRF, Kind.PYTHON, {"viterbi_decode": "score transition_params"}),
]

_SEQ2SEQ_MODULES = "attention_wrapper basic_decoder beam_search_decoder decoder helper loss"
ALIASES = {
    **{f"{_SEQ2SEQ}.python.ops.{module}": _SEQ2SEQ for module in _SEQ2SEQ_MODULES.split()},
    f"{_LEGACY}.python.ops.seq2seq": _LEGACY,
    f"{_CRF}.python.ops.crf": _CRF,
}
