"""The part of the graph from `$x` to `$logits`. Its variables are under net/body and net/head."""

from .dice import when
from .layers import Layers
from .recipe import HIDDEN, OUTPUTS, VOCABULARY, WIDTH, Recipe
from .text import block, function, lines

_SIDE = 4  # an example is a square image, or a sequence of this many rows


def forward(recipe: Recipe) -> str:
    """It needs `$is_training` too, unless that is simply True."""
    dice = recipe.dice
    is_known = recipe.switch == "python" and recipe.driver != "estimator"
    training = "True" if is_known else "$is_training"
    form = dice.pick("network", when(recipe.sharing == "none", "inline"), "function", "function", "from_dict")
    if form == "inline":
        return block('with tf.variable_scope("net")', _layers(recipe, "$x", training), "$logits = net")

    reuse = "none"
    if recipe.sharing != "none":
        reuse = dice.pick("reuse", "argument", "outer_scope", "automatic", "template", "reuse_variables")
    body = lines(_layers(recipe, "inputs", "is_training"), "return net")
    header = {
        "none": 'with tf.variable_scope("net")',
        "argument": 'with tf.variable_scope("net", reuse=reuse)',
        "automatic": 'with tf.variable_scope("net", reuse=tf.AUTO_REUSE)',
        "reuse_variables": 'with tf.variable_scope("net") as scope',
    }.get(reuse)
    if reuse == "reuse_variables":
        body = lines(block("if reuse", "scope.reuse_variables()"), body)
    takes_reuse = reuse in ("argument", "reuse_variables")
    parameters = ["inputs", "is_training", *["reuse=False"] * takes_reuse]
    recipe.define("networks", function("deep_net", parameters, block(header, body)))

    start, callee = None, "deep_net"
    if form == "from_dict":
        other = Layers(recipe, "is_training")
        plain = lines("net = tf.cast(inputs, tf.float32)", other.output([WIDTH, OUTPUTS]), "return net")
        recipe.define("networks", function("shallow_net", parameters, block(header, plain)))
        recipe.define("networks", 'NETWORKS = {"shallow": shallow_net, "deep": deep_net}')
        recipe.settings["architecture"] = "deep"
        start, callee = "network_fn = NETWORKS[&architecture]", "network_fn"
    if reuse == "template":
        start, callee = lines(start, f'shared_net = tf.make_template("net", {callee})'), "shared_net"

    def call(statement: str, inputs: str, mode: str, again: str) -> str:
        extra = f", reuse={again}" if takes_reuse and again != "False" else ""
        scope = when(reuse == "outer_scope", f'with tf.variable_scope("net", reuse={again})')
        return block(scope, statement.format(f"{callee}({inputs}, {mode}{extra})"))

    if recipe.sharing == "towers":
        tower = call("$tower_logits.append({})", "shard", training, "i > 0")
        scopes = 'with tf.device("/cpu:0"), tf.name_scope("tower_%d" % i)'
        loop = block("for i, shard in enumerate(tf.split($x, 2))", block(scopes, tower))
        return lines(start, "$tower_logits = []", loop, "$logits = tf.concat($tower_logits, 0)")
    first = call("$logits = {}", "$x", training, "False")
    if recipe.sharing == "evaluation_copy":
        return lines(start, first, call("$eval_logits = {}", "$x", "False", "True"))
    if recipe.sharing == "two_views":
        second = call("mirrored = {}", "tf.reverse($x, [1])", training, "True")
        return lines(start, first, second, "$logits = 0.5 * ($logits + mirrored)")
    return lines(start, first)


def _layers(recipe: Recipe, inputs: str, training: str) -> str:
    dice = recipe.dice
    layers = Layers(recipe, training)
    stem, width = _stem(recipe, layers, inputs)
    square = [HIDDEN, HIDDEN]
    depth = dice.pick("depth", "one", "two", "loop", "residual")
    more = None
    if depth == "two":
        more = layers.hidden(square, '"fc2"')
    elif depth == "loop":
        more = block("for i in range(2)", layers.hidden(square, '"block%d" % i'))
    elif depth == "residual":
        more = lines("shortcut = net", layers.hidden(square, '"fc2"'), "net += shortcut")
    by_mode = block(f"if {training}", "net = net * 0.9")
    if recipe.switch != "python":
        by_mode = f"net = tf.cond({training}, lambda: net * 0.9, lambda: net)"
    branch = dice.one_of(
        "branch",
        {
            "none": "",
            "nothing": "",
            "on_mode": when(training != "True", by_mode),
            "on_data": "net = tf.cond(tf.reduce_mean(net) > 0.05, lambda: net * 0.5, lambda: net + 0.1)",
        },
    )
    first = layers.hidden([width, HIDDEN], '"fc1"')
    return block(
        layers.arg_scope(),
        block('with tf.variable_scope("body")', stem, first, more, branch),
        block('with tf.variable_scope("head")', layers.output([HIDDEN, OUTPUTS])),
    )


def _stem(recipe: Recipe, layers: Layers, inputs: str) -> tuple[str, int]:
    """Code that leaves a matrix in `net`, and its width."""
    dice = recipe.dice
    if recipe.stem == "none":
        return f"net = {inputs}", WIDTH
    if recipe.stem == "convolution":
        pools = {
            "nn": 'tf.nn.max_pool(net, ksize=[1, 2, 2, 1], strides=[1, 2, 2, 1], padding="SAME")',
            "layers": "tf.layers.average_pooling2d(net, 2, 2)",
            "slim": "slim.max_pool2d(net, [2, 2])",
        }
        flattenings = {
            "reshape": "tf.reshape(net, [-1, 8])",
            "shape": "tf.reshape(net, [-1, int(np.prod(net.get_shape().as_list()[1:]))])",
            "layers": "tf.layers.flatten(net)",
            "contrib": "tf.contrib.layers.flatten(net)",
        }
        return lines(
            f"net = tf.reshape({inputs}, [-1, {_SIDE}, {_SIDE}, 1])",
            layers.hidden([3, 3, 1, 2], '"conv"'),
            f"net = {dice.one_of('pool', pools)}",
            f"net = {dice.one_of('flatten', flattenings)}",
        ), 8
    if recipe.stem == "rnn":
        rows = f"net = tf.reshape({inputs}, [-1, {_SIDE}, {_SIDE}])"
    else:
        shape = f"[{VOCABULARY}, {_SIDE}]"
        table = f'tf.get_variable("embedding", {shape}, initializer={layers.initializer(shape)})'
        if not recipe.has_named_variables:
            table = f'tf.Variable({layers.values(shape)}, name="embedding")'
        lookup = dice.pick("lookup", "tf.nn.embedding_lookup", "tf.gather")
        rows = lines(f"table = {table}", f"net = {lookup}(table, {inputs}[:, :{_SIDE}])")
    if recipe.stem == "embedding":
        return lines(rows, "net = tf.reduce_mean(net, axis=1)"), _SIDE
    scope = f'with tf.variable_scope("encoder", initializer={layers.any_shape_initializer()})'
    return lines(rows, block(scope, _recurrence(recipe))), _SIDE


def _recurrence(recipe: Recipe) -> str:
    dice = recipe.dice
    package = dice.pick("cell_package", "tf.nn.rnn_cell", "tf.contrib.rnn")
    kind = dice.pick("cell", "BasicRNNCell", "BasicLSTMCell", "LSTMCell", "GRUCell")
    cell = f"{package}.{kind}({_SIDE})"
    if dice.one_in(4, "stacked_cells"):
        cell = f"{package}.MultiRNNCell([{cell} for _ in range(2)])"
    unrollings = {
        "dynamic": """
            outputs, _ = tf.nn.dynamic_rnn(cell, net, dtype=tf.float32)
            net = outputs[:, -1, :]
            """,
        "lengths": """
            lengths = 2 + tf.range(tf.shape(net)[0]) % 3
            outputs, _ = tf.nn.dynamic_rnn(cell, net, sequence_length=lengths, dtype=tf.float32)
            net = tf.reduce_sum(outputs, 1)
            """,
        "static": """
            outputs, _ = tf.nn.static_rnn(cell, tf.unstack(net, axis=1), dtype=tf.float32)
            net = outputs[-1]
            """,
        "bidirectional": f"""
            backward = {cell}
            outputs, _ = tf.nn.bidirectional_dynamic_rnn(cell, backward, net, dtype=tf.float32)
            net = tf.reduce_mean(outputs[0] + outputs[1], 1)
            """,
        "by_hand": f"""
            state = cell.zero_state(tf.shape(net)[0], tf.float32)
            for t in range({_SIDE}):
                if t > 0:
                    tf.get_variable_scope().reuse_variables()
                output, state = cell(net[:, t, :], state)
            net = output
            """,
    }
    return lines(f"cell = {cell}", dice.one_of("unrolling", unrollings))
