"""Random draws. Stateless ones are plain ops: their seed is an argument."""

from __future__ import annotations

from transforms.api.builders import adapted, moved, refused, renamed, same
from transforms.api.rows import Kind, Row

RANDOM = Kind.RANDOM

_SAMPLERS = "all_candidate_sampler fixed_unigram_candidate_sampler learned_unigram_candidate_sampler"
_MOVED_SAMPLERS = "log_uniform_candidate_sampler uniform_candidate_sampler"

ROWS: list[Row] = [
    *same(RANDOM, "random", "categorical gamma normal shuffle truncated_normal uniform"),
    *same(RANDOM, "random", f"{_SAMPLERS} {_MOVED_SAMPLERS}"),
    *same(RANDOM, "nn", _SAMPLERS),
    *moved(RANDOM, "nn", "random", _MOVED_SAMPLERS),
    *same(RANDOM, "", "timestamp"),
    *renamed(
        RANDOM,
        {
            "random_gamma": "random.gamma",
            "random_normal": "random.normal",
            "random_shuffle": "random.shuffle",
            "random_uniform": "random.uniform",
            "truncated_normal": "random.truncated_normal",
        },
    ),
    *adapted(
        "multinomial random.multinomial",
        "random.categorical",
        "logits num_samples | seed name output_dtype=dtype",
        RANDOM,
    ),
    *adapted("random_poisson random.poisson", "random.poisson", "| lam shape dtype seed name", RANDOM),
    *same(
        Kind.OP,
        "random",
        "stateless_categorical stateless_normal stateless_truncated_normal stateless_uniform",
    ),
    *adapted(
        "random.stateless_multinomial",
        "random.stateless_categorical",
        "logits num_samples seed output_dtype=dtype name",
    ),
    *refused("get_seed random.get_seed", "pass seed= to the random op itself", Kind.PYTHON),
    *refused("random.experimental", "create a tf.random.Generator once, outside the step", RANDOM),
]
