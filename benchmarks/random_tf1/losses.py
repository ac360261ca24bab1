"""The part of the graph from `$logits` and `$y` to `$loss`, `$eval_loss` and `$score`."""

from .dice import when
from .recipe import Recipe
from .text import function, lines

_LOSSES = {
    "regression": {
        "square": "tf.reduce_mean(tf.square({p} - {y}))",
        "summed": "tf.reduce_mean(tf.reduce_sum(tf.pow({p} - {y}, 2), reduction_indices=[1])) / 2",
        "mse": "tf.losses.mean_squared_error({y}, {p})",
        "huber": "tf.losses.huber_loss(labels={y}, predictions={p}, delta=0.5)",
    },
    "classes": {
        "nn": "tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels={y}, logits={p}))",
        "losses": "tf.losses.sparse_softmax_cross_entropy(labels={y}, logits={p})",
        "weighted": "tf.losses.sparse_softmax_cross_entropy({y}, {p}, weights=tf.to_float({y}) / 2)",
        "smoothed": "tf.losses.softmax_cross_entropy(tf.one_hot({y}, 3), {p}, label_smoothing=0.1)",
    },
    "one_hot": {
        "nn": "tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(logits={p}, labels={y}))",
        "v2": "tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits_v2(logits={p}, labels={y}))",
        "log": "tf.reduce_mean(-tf.reduce_sum({y} * tf.log(tf.nn.softmax({p}) + 1e-8), axis=1))",
        "slim": "slim.losses.softmax_cross_entropy({p}, {y})",
    },
    "multilabel": {
        "nn": "tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(logits={p}, labels={y}))",
        "losses": "tf.losses.sigmoid_cross_entropy({y}, {p})",
        "log_loss": "tf.losses.log_loss({y}, tf.sigmoid({p}))",
    },
}
_SCORES = {
    "classes": "tf.reduce_mean(tf.cast(tf.nn.in_top_k($logits, $y, 1), tf.float32))",
    "one_hot": 'tf.reduce_mean(tf.cast(tf.equal(tf.argmax($logits, 1), tf.argmax($y, 1)), "float"))',
}


def objective(recipe: Recipe) -> str:
    dice = recipe.dice
    formula = dice.one_of("loss", _LOSSES[recipe.task])
    is_collected = formula.startswith(("tf.losses", "slim.losses")) and recipe.sharing != "towers"
    if dice.one_in(3, "loss_function"):
        result = formula.format(p="outputs", y="targets")
        recipe.define("networks", function("criterion", ["outputs", "targets"], f"return {result}"))
        formula = "criterion({p}, {y})"
    data_loss = f"$loss = {formula.format(p='$logits', y='$y')}"
    if recipe.sharing == "towers":
        each = formula.format(p="p", y="t")
        data_loss = lines(
            f"$tower_losses = [{each} for p, t in zip($tower_logits, tf.split($y, 2))]",
            "$loss = tf.add_n($tower_losses) / len($tower_losses)",
        )
    return lines(
        "# The objective.",
        data_loss,
        _penalty(recipe, is_collected),
        when(recipe.sharing == "evaluation_copy", f"$eval_loss = {formula.format(p='$eval_logits', y='$y')}"),
        f"$score = {_SCORES.get(recipe.task, 'tf.reduce_mean(tf.abs($logits - $y))')}",
    )


def _penalty(recipe: Recipe, is_collected: bool) -> str | None:
    if recipe.regularizer == "collection":
        return '$loss = tf.add_n([$loss] + tf.get_collection("decays"), name="total_loss")'
    if recipe.regularizer == "argument":
        ways = {
            "sum": "$loss += tf.losses.get_regularization_loss()",
            "add_n": "$loss = tf.add_n([$loss] + tf.get_collection(tf.GraphKeys.REGULARIZATION_LOSSES))",
            "total": when(is_collected, "$loss = tf.losses.get_total_loss()"),
            "forgotten": "",
        }
        return recipe.dice.one_of("collected_penalty", ways)
    if recipe.regularizer == "variables":
        ways = {
            "by_name": """
                kernels = [v for v in tf.trainable_variables() if "bias" not in v.name]
                $loss = $loss + 0.01 * tf.add_n([tf.nn.l2_loss(v) for v in kernels])
                """,
            "loop": """
                for var in tf.trainable_variables():
                    $loss += 0.005 * tf.nn.l2_loss(var)
                """,
            "applied": """
                decay = tf.contrib.layers.l2_regularizer(0.01)
                $loss += tf.contrib.layers.apply_regularization(decay, tf.trainable_variables())
                """,
        }
        return recipe.dice.one_of("own_penalty", ways)
    return None
