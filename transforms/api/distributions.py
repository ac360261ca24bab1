"""tf.distributions, and its copy in contrib. Whatever comes of a distribution is taken to be a draw."""

from __future__ import annotations

from transforms.api.builders import literal, refused, spell
from transforms.api.rows import Call, Kind, Row, Unsupported

_CHECKS = "validate_args allow_nan_stats name"
_CLASSES = {
    "distributions.Bernoulli": "logits probs dtype",
    "distributions.Beta": "concentration1 concentration0",
    "distributions.Categorical": "logits probs dtype",
    "distributions.Dirichlet": "concentration",
    "distributions.Exponential": "rate",
    "distributions.Gamma": "concentration rate",
    "distributions.Laplace": "loc scale",
    "distributions.Normal": "loc scale",
    "distributions.Uniform": "low high",
    "contrib.distributions.MultivariateNormalDiag": "loc scale_diag scale_identity_multiplier",
}
_OLD_KEYWORDS = {"mu": "loc", "sigma": "scale", "p": "probs"}  # before TF 1.1


def _row(name: str, params: str) -> Row:
    target = f"tf2_support.{name.rpartition('.')[2]}"

    def rewrite(call: Call) -> str:
        if literal(call.arguments.get("validate_args", "False")) is True:
            raise Unsupported("validate_args adds assertions", "drop it, or assert with tf.debugging")
        return spell(target, call, renames=_OLD_KEYWORDS)

    return Row(f"tf.{name}", Kind.RANDOM, target, tuple(f"{params} {_CHECKS}".split()), rewrite=rewrite)


ROWS: list[Row] = [
    *(_row(name, params) for name, params in _CLASSES.items()),
    Row("tf.distributions.kl_divergence", Kind.OP, "tf2_support.kl_divergence"),
    *refused(
        """distributions.DirichletMultinomial distributions.Distribution distributions.FULLY_REPARAMETERIZED
        distributions.Multinomial distributions.NOT_REPARAMETERIZED distributions.RegisterKL
        distributions.ReparameterizationType distributions.StudentT
        contrib.bayesflow contrib.distributions""",
        "use the class of the same name in tensorflow_probability",
        Kind.RANDOM,
    ),
]

_PUBLIC = [row.name for row in ROWS if row.target and row.name.startswith("tf.distributions.")]

ALIASES = {
    **{name.replace("tf.", "tf.contrib.", 1): name for name in _PUBLIC},
    **{
        f"tf.python.ops.distributions.{(short := name.rpartition('.')[2]).lower()}.{short}": name
        for name in _PUBLIC[:-1]
    },
    "tf.python.ops.distributions.kullback_leibler.kl_divergence": "tf.distributions.kl_divergence",
}
