"""The part of the graph from `$loss` to `$train_op`: the rate, the optimizers, and what goes with a step."""

from dataclasses import dataclass, field

from .dice import when
from .recipe import Recipe
from .text import block, lines, listed

_OPTIMIZERS = {
    "sgd": "tf.train.GradientDescentOptimizer({})",
    "adam": "tf.train.AdamOptimizer({})",
    "adam_betas": "tf.train.AdamOptimizer(learning_rate={}, beta1=0.5, epsilon=1e-4)",
    "momentum": "tf.train.MomentumOptimizer({}, 0.9)",
    "nesterov": "tf.train.MomentumOptimizer({}, momentum=0.8, use_nesterov=True)",
    "rmsprop": "tf.train.RMSPropOptimizer({})",
    "rmsprop_momentum": "tf.train.RMSPropOptimizer({}, decay=0.8, momentum=0.5, epsilon=0.1)",
    "adagrad": "tf.train.AdagradOptimizer({})",
    "adadelta": "tf.train.AdadeltaOptimizer({} * 20, epsilon=1e-4)",
    "ftrl": "tf.train.FtrlOptimizer({}, l2_regularization_strength=0.01)",
    "lazy_adam": "tf.contrib.opt.LazyAdamOptimizer({})",
}
_SCHEDULES = {
    "exponential": "tf.train.exponential_decay(&learning_rate, $global_step, 2, 0.5, staircase=True)",
    "piecewise": "tf.train.piecewise_constant($global_step, [1, 3], [&learning_rate, 0.02, 0.005])",
    "polynomial": "tf.train.polynomial_decay(&learning_rate, $global_step, &num_steps, 0.001, power=2.0)",
    "cosine": "tf.train.cosine_decay(&learning_rate, $global_step, decay_steps=8)",
    "inverse_time": "tf.train.inverse_time_decay(&learning_rate, $global_step, 1, 0.5)",
    "floored": "tf.maximum(tf.train.natural_exp_decay(&learning_rate, $global_step, 1, 0.4), 0.01)",
    "warmup": "&learning_rate * tf.minimum(1.0, tf.cast($global_step + 1, tf.float32) / 4)",
    "cond": "tf.cond($global_step < 3, lambda: tf.constant(&learning_rate), lambda: tf.constant(0.01))",
}
_AVERAGE_GRADIENTS = """
    def average_gradients(tower_grads):
        averaged = []
        for pairs in zip(*tower_grads):
            stacked = tf.concat([tf.expand_dims(g, 0) for g, _ in pairs], 0)
            averaged.append((tf.reduce_mean(stacked, 0), pairs[0][1]))
        return averaged
    """
_DECAYED = "&learning_rate * 0.8 ** step"


@dataclass
class Training:
    graph: str = ""
    has_rate: bool = False  # `$rate` is a tensor
    feeds: dict[str, str] = field(default_factory=dict)
    before: str | None = None  # a statement for the start of each step
    alongside: list[str] = field(default_factory=list)  # to fetch with `$train_op`
    after: list[str] = field(default_factory=list)  # to run after it, with the same feed
    watched: list[str] = field(default_factory=list)  # state to print at the end


def optimization(recipe: Recipe) -> Training:
    dice, training = recipe.dice, Training()
    recipe.settings["learning_rate"] = 0.03
    is_free = not recipe.graph_is_final
    steps = {
        "get_or_create": "tf.train.get_or_create_global_step()",
        "Variable": when(is_free, 'tf.Variable(0, name="global_step", trainable=False)'),
        "get": when(recipe.driver == "estimator", "tf.train.get_global_step()"),
        "slim": when(recipe.driver == "slim", "slim.get_or_create_global_step()"),
    }
    training.graph = lines(
        "# One training step.",
        f"$global_step = {dice.one_of('global_step', steps)}",
        _rate(recipe, training),
        _update(recipe, training),
        _afterwards(recipe, training),
    )
    if recipe.driver == "slim" and "create_train_op" not in training.graph:
        result = block("with tf.control_dependencies([$train_op])", "$train_op = tf.identity($loss)")
        training.graph = lines(training.graph, result)
    return training


def _rate(recipe: Recipe, training: Training) -> str:
    by_loop = [when(recipe.runs_itself, kind) for kind in ("fed", "fed", "assigned", "decay_op")]
    by_new_op = [when(not recipe.graph_is_final, kind) for kind in ("assigned_in_loop", "loaded")]
    kind = recipe.dice.pick("rate", *["constant"] * 3, *_SCHEDULES, *by_loop, *by_new_op)
    training.has_rate = kind != "constant"
    if kind == "constant":
        return "$rate = &learning_rate"
    if kind in _SCHEDULES:
        return f"$rate = {_SCHEDULES[kind]}"
    if kind == "fed":
        training.feeds["$rate"] = _DECAYED
        return '$rate = tf.placeholder(tf.float32, shape=[], name="learning_rate")'
    training.before, ops = {
        "assigned": (
            f"sess.run($set_rate, feed_dict={{$new_rate: {_DECAYED}}})",
            "$new_rate = tf.placeholder(tf.float32, [])\n$set_rate = tf.assign($rate, $new_rate)",
        ),
        "decay_op": (
            block("if step % 2 == 1", "sess.run($decay_op)"),
            "$decay_op = $rate.assign($rate * 0.5)",
        ),
        "assigned_in_loop": (f"sess.run(tf.assign($rate, {_DECAYED}))", None),
        "loaded": (f"$rate.load({_DECAYED}, sess)", None),
    }[kind]
    return lines("$rate = tf.Variable(&learning_rate, trainable=False)", ops)


def _variables_of(recipe: Recipe, part: str) -> str:
    selections = {
        "collection": f'tf.get_collection(tf.GraphKeys.TRAINABLE_VARIABLES, scope="net/{part}")',
        "scope": f'tf.trainable_variables("net/{part}")',
        "name": f'[v for v in tf.trainable_variables() if "{part}" in v.name]',
    }
    return recipe.dice.one_of("selection", selections)


def _update(recipe: Recipe, training: Training) -> str:
    dice = recipe.dice
    parts = dice.pick("trained", *["all"] * 4, "head", "split", when(recipe.runs_itself, "in_turn"))
    start = lines(
        f"optimizer = {dice.one_of('optimizer', _OPTIMIZERS).format('$rate')}",
        when(parts != "all", f"head_vars = {_variables_of(recipe, 'head')}"),
    )
    if parts in ("split", "in_turn"):
        second = dice.one_of("second_optimizer", _OPTIMIZERS).format("0.01")
        start = lines(start, f"body_optimizer = {second}", f"body_vars = {_variables_of(recipe, 'body')}")
    if parts == "split":
        # One backward pass serves both: a second one would read weights that the first may have moved.
        update = """
            pairs = optimizer.compute_gradients($loss, head_vars + body_vars)
            head_op = optimizer.apply_gradients(pairs[:len(head_vars)], global_step=$global_step)
            body_op = body_optimizer.apply_gradients(pairs[len(head_vars):])
            $train_op = tf.group(head_op, body_op)
            """
    else:
        update = _gradients(recipe, when(parts != "all", "head_vars"))
    if "create_train_op" not in update and "optimize_loss" not in update:
        update = _with_update_ops(recipe, training, update)
    if parts == "in_turn":
        training.after.append("$body_op")
        update = lines(update, "$body_op = body_optimizer.minimize($loss, var_list=body_vars)")
    return lines(start, update)


def _gradients(recipe: Recipe, variables: str | None) -> str:
    """`tf.gradients` comes only with a global norm, without which updates overtake the backward pass."""
    dice = recipe.dice
    var_list = variables and f"var_list={variables}"
    compute = f"pairs = optimizer.compute_gradients({listed('$loss', var_list)})"
    apply = "$train_op = optimizer.apply_gradients(pairs, global_step=$global_step)"
    created = listed(
        "$loss, optimizer, global_step=$global_step", variables and f"variables_to_train={variables}"
    )
    averages = recipe.sharing == "towers" and recipe.regularizer == "none"
    ways = {
        "minimize": f"$train_op = optimizer.minimize({listed('$loss, global_step=$global_step', var_list)})",
        "counted": f"""
            descend = optimizer.minimize({listed("$loss", var_list)})
            with tf.control_dependencies([descend]):
                $train_op = tf.assign_add($global_step, 1)
            """,
        "apply": lines(compute, apply),
        "clip_value": lines(
            compute, "pairs = [(tf.clip_by_value(g, -0.1, 0.1), v) for g, v in pairs if g is not None]", apply
        ),
        "clip_each": lines(
            compute,
            block(
                "for i, (g, v) in enumerate(pairs)",
                block("if g is not None", "pairs[i] = (tf.clip_by_norm(g, 0.2), v)"),
            ),
            apply,
        ),
        "global_norm": f"""
            tvars = {variables or "tf.trainable_variables()"}
            grads, _ = tf.clip_by_global_norm(tf.gradients($loss, tvars), 0.5)
            $train_op = optimizer.apply_gradients(zip(grads, tvars), global_step=$global_step)
            """,
        "unzipped": lines(
            compute,
            "grads, tvars = zip(*pairs)",
            "grads, norm = tf.clip_by_global_norm(grads, 0.5)",
            "pairs = list(zip(grads, tvars))",
            apply,
        ),
        "create_train_op": f"$train_op = slim.learning.create_train_op({created})",
        "create_clipped": f"$train_op = slim.learning.create_train_op({created}, clip_gradient_norm=0.2)",
        "optimize_loss": f"""
            $train_op = tf.contrib.layers.optimize_loss(
                $loss, $global_step, None, optimizer, clip_gradients=0.5, variables={variables}, summaries=[])
            """,
        "averaged": lines(
            f"tower_grads = [optimizer.compute_gradients({listed('l', var_list)}) for l in $tower_losses]",
            "pairs = average_gradients(tower_grads)",
            apply,
        ),
    }
    way = dice.pick(
        "gradients",
        *["minimize"] * 4,
        *(way for way in ways if way != "averaged"),
        *["create_train_op"] * (10 if recipe.driver == "slim" else 0),
        *["averaged"] * (15 if averages else 0),
    )
    if way == "averaged":
        recipe.define("ops", _AVERAGE_GRADIENTS)
    return ways[way]


def _with_update_ops(recipe: Recipe, training: Training, update: str) -> str:
    if not recipe.has_update_ops and not recipe.dice.one_in(6, "empty_update_ops"):
        return update
    fetched = when(recipe.runs_itself, "fetched")
    way = recipe.dice.pick("update_ops", "before", "before", "grouped", fetched, "forgotten")
    collect = "$update_ops = tf.get_collection(tf.GraphKeys.UPDATE_OPS)"
    if way == "before":
        return lines(collect, block("with tf.control_dependencies($update_ops)", update))
    if way == "grouped":
        return lines(collect, update, "$train_op = tf.group($train_op, *$update_ops)")
    if way == "fetched":
        training.alongside.append("$update_ops")
        return lines(collect, update)
    return update


def _afterwards(recipe: Recipe, training: Training) -> str | None:
    dice = recipe.dice
    kind = dice.pick("afterwards", *["nothing"] * 4, "average", "counted_average", "loss_average", "clip")
    if kind == "nothing":
        return None
    if kind == "clip":
        start = None
        effect = "tf.group(*[v.assign(tf.clip_by_value(v, -0.4, 0.4)) for v in tf.trainable_variables()])"
    else:
        count = when(kind == "counted_average", "$global_step")
        start = f"averages = tf.train.ExponentialMovingAverage({listed('0.7', count)})"
        effect = f"averages.apply({'[$loss]' if kind == 'loss_average' else 'tf.trainable_variables()'})"
    if recipe.runs_itself and dice.one_in(3, "separate_afterwards"):
        training.after.append("$maintain_op")
        code = f"$maintain_op = {effect}"
    elif recipe.driver == "slim":
        body = f"maintain_op = {effect}"
        result = block("with tf.control_dependencies([maintain_op])", "$train_op = tf.identity($loss)")
        code = lines(block("with tf.control_dependencies([$train_op])", body), result)
    else:
        code = block("with tf.control_dependencies([$train_op])", f"$train_op = {effect}")
    if start and recipe.runs_itself:
        averaged = "$loss" if kind == "loss_average" else "tf.trainable_variables()[-1]"
        training.watched.append("$shadow")
        code = lines(code, f"$shadow = averages.average({averaged})")
    return lines(start, code)
