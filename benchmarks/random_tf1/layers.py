"""Single layers, in each of the ways that TF1 programs spell them. All of them transform `net`."""

from .dice import when
from .recipe import Recipe
from .text import block, function, lines, listed

_DRAW = """
    weight_rng = np.random.RandomState(7)


    def draw(shape):
        return (0.3 * weight_rng.randn(*shape)).astype(np.float32)
    """
_INITIALIZER = """
    def scaled_normal(scale=0.3):
        def _initializer(shape, dtype=None, partition_info=None):
            sizes = [int(size) for size in shape]
            values = np.random.RandomState(sum(sizes)).randn(*sizes)
            return tf.constant(scale * values, dtype=tf.float32)
        return _initializer
    """
_AVERAGED_NORM = """
    def normalize(inputs, phase, name):
        with tf.variable_scope(name):
            size = inputs.get_shape()[-1].value
            beta = tf.Variable(tf.constant(0.0, shape=[size]), name="beta")
            gamma = tf.Variable(tf.constant(1.0, shape=[size]), name="gamma")
            batch_mean, batch_var = tf.nn.moments(inputs, list(range(len(inputs.get_shape()) - 1)))
            ema = tf.train.ExponentialMovingAverage(decay=0.5)

            def mean_var_with_update():
                with tf.control_dependencies([ema.apply([batch_mean, batch_var])]):
                    return tf.identity(batch_mean), tf.identity(batch_var)

            mean, var = tf.cond(tf.cast(phase, tf.bool), mean_var_with_update,
                                lambda: (ema.average(batch_mean), ema.average(batch_var)))
            return tf.nn.batch_normalization(inputs, mean, var, beta, gamma, 1e-3)
    """
_ASSIGNED_NORM = """
    size = inputs.get_shape().as_list()[-1]
    gamma = tf.get_variable("gamma", [size], initializer=tf.ones_initializer())
    beta = tf.get_variable("beta", [size], initializer=tf.zeros_initializer())
    pop_mean = tf.get_variable("mean", [size], initializer=tf.zeros_initializer(), trainable=False)
    pop_var = tf.get_variable("var", [size], initializer=tf.ones_initializer(), trainable=False)

    def with_batch():
        mean, var = tf.nn.moments(inputs, list(range(inputs.shape.ndims - 1)))
        updates = [tf.assign(pop_mean, pop_mean * 0.8 + mean * 0.2),
                   tf.assign(pop_var, pop_var * 0.8 + var * 0.2)]
        with tf.control_dependencies(updates):
            return tf.nn.batch_normalization(inputs, mean, var, beta, gamma, 1e-3)

    def with_population():
        return tf.nn.batch_normalization(inputs, pop_mean, pop_var, beta, gamma, 1e-3)
    """


class Layers:
    def __init__(self, recipe: Recipe, training: str) -> None:
        dice = recipe.dice
        self.recipe, self.training = recipe, training
        self.activation = dice.pick("activation", "tf.tanh", "tf.nn.relu", "tf.nn.elu", "tf.nn.leaky_relu")
        self.draws = dice.pick("initializer", "constant", "function") == "constant"
        self.has_arg_scope = recipe.family == "slim" and not dice.one_in(3, "no_arg_scope")
        self.regularizer = None
        if recipe.regularizer == "argument":
            self.regularizer = dice.one_of(
                "penalty",
                {
                    "l2": "tf.contrib.layers.l2_regularizer(0.01)",
                    "slim_l2": "slim.l2_regularizer(0.02)",
                    "l1_l2": "tf.contrib.layers.l1_l2_regularizer(0.001, 0.01)",
                    "function": "lambda w: 0.01 * tf.nn.l2_loss(w)",
                },
            )

    def values(self, shape: str) -> str:
        self.recipe.define("ops", _DRAW)
        return f"draw({shape})"

    def any_shape_initializer(self) -> str:
        self.recipe.define("ops", _INITIALIZER)
        return "scaled_normal()"

    def initializer(self, shape: str) -> str:
        return (
            f"tf.constant_initializer({self.values(shape)})" if self.draws else self.any_shape_initializer()
        )

    def arg_scope(self) -> str | None:
        """The header under which the layers go."""
        if not self.has_arg_scope:
            return None
        defaults = listed(
            "[slim.conv2d, slim.fully_connected]",
            f"activation_fn={self.activation}",
            self.regularizer and f"weights_regularizer={self.regularizer}",
            when(not self.draws, f"weights_initializer={self.initializer('[]')}"),
        )
        if self.recipe.dice.pick("arg_scope", "in_place", "returned") == "in_place":
            return f"with slim.arg_scope({defaults})"
        body = block(f"with slim.arg_scope({defaults}) as scope", "return scope")
        self.recipe.define("ops", function("default_arg_scope", [], body))
        return "with slim.arg_scope(default_arg_scope())"

    def hidden(self, shape: list[int], name: str) -> str:
        """A dense layer or a convolution, by the shape of its kernel, with its norm and activation."""
        recipe = self.recipe
        if recipe.norm == "none":
            return self._linear(shape, name, self.activation)
        if recipe.family == "slim" and recipe.norm == "slim":
            parameters = f'{{"is_training": {self.training}, "decay": 0.8}}'
            norm = f"normalizer_fn=slim.batch_norm, normalizer_params={parameters}"
            return f"net = {self._slim(shape, name, self.activation, norm)}"
        # The gradient of a bias before a norm is all rounding, which Adam would amplify.
        linear = self._linear(shape, name, None, bias=False)
        return lines(linear, f"net = {self.activation}({self._norm(name)})")

    def output(self, shape: list[int]) -> str:
        return self._linear(shape, '"out"', None)

    def _linear(self, shape: list[int], name: str, activation: str | None, bias: bool = True) -> str:
        family = self.recipe.family
        if family in ("slim", "contrib.layers"):
            return f"net = {self._slim(shape, name, activation, when(not bias, 'biases_initializer=None'))}"
        if family in ("tf.layers", "layer_objects", "keras"):
            return f"net = {self._stock(shape, name, activation, bias)}"
        call = self._own(shape, name, bias)
        return f"net = {activation}({call})" if activation else f"net = {call}"

    def _stock(self, shape: list[int], name: str, activation: str | None, bias: bool) -> str:
        is_dense = len(shape) == 2
        arguments = listed(
            str(shape[-1]),
            when(not is_dense, '3, padding="same"'),
            activation and f"activation={activation}",
            when(not bias, "use_bias=False"),
            f"kernel_initializer={self.initializer(str(shape))}",
            self.regularizer and f"kernel_regularizer={self.regularizer}",
            when(not self.recipe.dice.one_in(2, "unnamed_layers"), f"name={name}"),
        )
        if self.recipe.family == "tf.layers":
            return f"tf.layers.{'dense' if is_dense else 'conv2d'}(net, {arguments})"
        package = "tf.keras.layers" if self.recipe.family == "keras" else "tf.layers"
        return f"{package}.{'Dense' if is_dense else 'Conv2D'}({arguments})(net)"

    def _slim(self, shape: list[int], name: str, activation: str | None, extra: str | None) -> str:
        scoped = self.has_arg_scope
        arguments = listed(
            str(shape[-1]),
            when(len(shape) > 2, "[3, 3]"),
            when(not (scoped and activation), f"activation_fn={activation}"),
            when(self.draws or not scoped, f"weights_initializer={self.initializer(str(shape))}"),
            when(self.regularizer and not scoped, f"weights_regularizer={self.regularizer}"),
            extra,
            when(not self.recipe.dice.one_in(2, "unnamed_layers"), f"scope={name}"),
        )
        package = "slim" if self.recipe.family == "slim" else "tf.contrib.layers"
        return f"{package}.{'fully_connected' if len(shape) == 2 else 'conv2d'}(net, {arguments})"

    def _own(self, shape: list[int], name: str, bias: bool) -> str:
        is_dense = len(shape) == 2
        operation = (
            "tf.matmul(inputs, {}w)" if is_dense else 'tf.nn.conv2d(inputs, {}w, [1, 1, 1, 1], "SAME")'
        )
        last = when(not bias, "bias=False")
        if self.recipe.family == "own_classes":
            start = function(
                "__init__",
                ["self", "shape", "name", "bias=True"],
                self._variables("self."),
                "self.bias = bias",
            )
            call = function(
                "__call__",
                ["self", "inputs"],
                "outputs = self._apply(inputs)",
                "return outputs + self.b if self.bias else outputs",
            )
            self.recipe.define("ops", block("class Layer(object)", f"{start}\n\n{call}"))
            kind = "Linear" if is_dense else "Convolution"
            apply = function("_apply", ["self", "inputs"], f"return {operation.format('self.')}")
            self.recipe.define("ops", block(f"class {kind}(Layer)", apply))
            return f"{kind}({listed(str(shape), name, last)})(net)"
        kind = "linear" if is_dense else "convolve"
        definition = function(
            kind,
            ["inputs", "size", "name", "bias=True"],
            f"shape = [{'' if is_dense else '3, 3, '}inputs.get_shape()[-1].value, size]",
            self._variables(""),
            f"outputs = {operation.format('')}",
            "return tf.nn.bias_add(outputs, b) if bias else outputs",
        )
        self.recipe.define("ops", definition)
        return f"{kind}({listed('net', str(shape[-1]), name, last)})"

    def _variables(self, owner: str) -> str:
        if self.recipe.family == "Variable":
            scope = "name_scope"
            kernel = f'tf.Variable({self.values("shape")}, name="weights")'
            bias = 'tf.Variable(tf.constant(0.1, shape=[shape[-1]]), name="bias")'
        else:
            scope = "variable_scope"
            regularizer = self.regularizer and f"regularizer={self.regularizer}"
            options = listed(f"initializer={self.initializer('shape')}", regularizer)
            kernel = f'tf.get_variable("w", shape, {options})'
            bias = 'tf.get_variable("bias", [shape[-1]], initializer=tf.constant_initializer(0.1))'
        decay = f'tf.add_to_collection("decays", 0.01 * tf.nn.l2_loss({owner}w))'
        return block(
            f"with tf.{scope}(name)",
            f"{owner}w = {kernel}",
            when(self.recipe.regularizer == "collection", decay),
            block("if bias", f"{owner}b = {bias}"),
        )

    def _norm(self, name: str) -> str:
        recipe, training = self.recipe, self.training
        if recipe.norm == "by_average":
            recipe.define("ops", _AVERAGED_NORM)
        elif recipe.norm == "by_hand":
            choice = "tf.cond(phase, with_batch, with_population)"
            if recipe.switch == "python":
                choice = "with_batch() if phase else with_population()"
            body = block("with tf.variable_scope(name)", _ASSIGNED_NORM, f"return {choice}")
            recipe.define("ops", function("normalize", ["inputs", "phase", "name"], body))
        in_place = f"decay=0.8, updates_collections=None, scale=True, is_training={training}"
        return {
            "tf.layers": f"tf.layers.batch_normalization(net, momentum=0.8, training={training})",
            "slim": f"slim.batch_norm(net, decay=0.7, is_training={training})",
            "in_place": f"tf.contrib.layers.batch_norm(net, {in_place})",
            "layer_norm": "tf.contrib.layers.layer_norm(net)",
        }.get(recipe.norm, f'normalize(net, {training}, {name} + "_norm")')
