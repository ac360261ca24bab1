"""Model-building code that runs under TensorFlow 1.15 and on tf2_support alike.

Each scenario takes the functions under test as `api`, and returns plain data. Run as a script, this file
prints what TensorFlow 1.15 gives, so it must stay valid Python 3.7.
"""

import json
import types

import numpy as np
import tensorflow as tf

SCENARIOS = {}


def scenario(function):
    SCENARIOS[function.__name__] = function
    return function


def names(variables):
    return [v.name for v in variables]


def outcome(function):
    try:
        return function().name
    except (TypeError, ValueError) as error:
        return type(error).__name__


def unnamed_layer(api):
    with api.variable_scope(None, "layer"):
        return api.get_variable("w", [2])


def describe(api):
    scope = api.get_variable_scope()
    return [scope.name, scope.original_name_scope, str(scope.reuse)[-10:], api.get_name_scope()]


@scenario
def plain_variables(api):
    for name in (None, None, "W", "w", "w_1", "w", "Variable_1"):
        api.variable(0.0, name=name)
    with api.name_scope("w"), api.name_scope(None, "inner") as inner:
        api.variable(tf.zeros([2]), trainable=False)
        api.get_variable("Variable", [1])
        with api.name_scope(None):
            api.variable(1, name="top", collections=["mine"])
    with api.name_scope(inner):
        api.variable(0.0)
    with api.variable_scope("a"):
        api.variable(0.0)
    with api.variable_scope("a"):
        api.variable(0.0)
        api.get_variable("Variable", [])
    api.get_variable("a", [])
    return [inner, names(api.global_variables()), names(api.trainable_variables())]


@scenario
def counters_restart_with_the_scope(api):
    seen = []
    for reuse in (None, True, api.AUTO_REUSE):
        with api.variable_scope("net", reuse=reuse):
            seen += [unnamed_layer(api).name, unnamed_layer(api).name, describe(api)]
            with api.variable_scope("block/unit"):
                seen += [unnamed_layer(api).name, describe(api)]
    with api.variable_scope("layer_1"):
        pass
    return [*seen, *(unnamed_layer(api).name for _ in range(3))]


@scenario
def towers(api):
    seen = []
    with api.variable_scope(api.get_variable_scope()):
        for tower in range(2):
            with api.name_scope(f"tower_{tower}") as scope, api.variable_scope("model"):
                seen += [scope, unnamed_layer(api).name, api.variable(0.0).name, describe(api)]
            api.get_variable_scope().reuse_variables()
    return [*seen, describe(api), unnamed_layer(api).name]


@scenario
def scope_objects(api):
    with api.variable_scope("outer"), api.variable_scope("inner") as inner:
        seen = [unnamed_layer(api).name]
    for options in ({"reuse": True}, {"reuse": True, "auxiliary_name_scope": False}):
        with api.variable_scope("other"), api.variable_scope(inner, **options):
            seen += [unnamed_layer(api).name, describe(api)]
    with api.variable_scope("other", reuse=True), api.variable_scope(inner):
        seen.append(describe(api))
    with api.variable_scope("x") as current:
        seen.append(unnamed_layer(api).name)
        for reuse in (None, True):
            with api.variable_scope(current, reuse=reuse):
                seen.append(unnamed_layer(api).name)
        with api.variable_scope(""):
            seen += [api.get_variable("v", []).name, describe(api)]
    with api.variable_scope("", reuse=True):
        seen += [api.get_variable("x//v", []).name, describe(api)]
    return [*seen, names(inner.trainable_variables())]


@scenario
def defaults_of_a_scope(api):
    def ones(shape, dtype, partition_info):
        return tf.ones(shape, dtype)

    with api.variable_scope("a", initializer=ones, dtype=tf.float64), api.variable_scope("b"):
        made = [
            api.get_variable("x", 3),
            api.get_variable("y", initializer=np.zeros([2], np.float32)),
            api.get_variable("z", initializer=lambda: tf.constant([1, 2])),
            api.get_local_variable("count", [], tf.int32),
        ]
    made.append(api.get_variable("flag", [2], tf.bool, trainable=False))
    return [[v.name, v.dtype.base_dtype.name, v.shape.as_list(), v.trainable] for v in made] + [
        names(api.local_variables()),
        names(api.global_variables()),
    ]


@scenario
def custom_getters(api):
    calls = []

    def renaming(suffix):
        def get(getter, name, *args, **kwargs):
            calls.append([name, sorted(kwargs)])
            return getter(name + suffix, *args, **kwargs)

        return get

    with api.variable_scope("a", custom_getter=renaming("_outer")):
        with api.variable_scope("b", custom_getter=renaming("_inner")) as inner:
            api.get_variable("v", [])
        with api.variable_scope("c"):
            api.get_variable("v", [])
    with api.variable_scope(inner, reuse=True):
        api.get_variable("v", [])
    return [calls, names(api.global_variables())]


@scenario
def templates(api):
    first, second = (api.make_template("t", unnamed_layer) for _ in range(2))
    early = api.make_template("t", unnamed_layer, create_scope_now_=True)
    with api.variable_scope("caller"):
        seen = [second(api).name, early(api).name]
    seen += [template(api).name for template in (first, second, first, early)]
    return [*seen, names(second.trainable_variables)]


@scenario
def selecting_variables(api):
    for scope in ("net/fc1", "net/fc10", "net2", "head"):
        with api.variable_scope(scope):
            api.model_variable("weights", [2])
            api.slim_variable("biases", [2], trainable=False)
    api.add_model_variable(api.get_variable("weights", []))
    api.add_model_variable(api.get_unique_variable("head/weights"))
    api.local_variable(0, name="seen")
    api.global_variable(0, name="kept")
    everything = api.global_variables()
    restored = api.get_variables_to_restore(exclude=["net/fc1", "head"])
    return [
        names(selection)
        for selection in (
            restored,
            [v for v in everything if v not in restored],
            sorted(set(everything) - set(restored), key=lambda v: v.name),
            api.get_variables_to_restore(include=["head", "net", "net2"], exclude=["net/fc10"]),
            api.trainable_variables("net/"),
            api.trainable_variables("fc1"),
            api.get_trainable_variables(".*fc1", "weights"),
            api.get_model_variables(),
            api.get_local_variables(),
            api.get_variables_by_name("weights", "head"),
            api.get_variables_by_suffix("ases", "net"),
            api.filter_variables(everything, ["fc", "head"], ["biases"]),
            api.filter_variables(everything, ["fc", "head"], reg_search=False),
        )
    ]


@scenario
def collections_of_tensors(api):
    def penalty(size):
        return lambda v: tf.zeros([size]) + tf.reduce_sum(v)

    api.add_to_collection("mixed", np.zeros([9]))
    for size in (1, 2):
        with api.name_scope(f"tower_{size}"), api.variable_scope("net", reuse=api.AUTO_REUSE):
            api.get_variable("w", [1], regularizer=penalty(size))
            made = tf.identity(tf.zeros([size]))
        api.add_to_collections(["losses", "mixed", "losses"], made)
        api.add_to_collection("mixed", np.zeros([7]))
    with api.variable_scope("head", regularizer=penalty(3)):
        api.get_variable("w", [1])
        api.get_variable("b", [1], regularizer=api.no_regularizer)
    queries = [("losses", None), ("losses", "tower_2"), ("mixed", None), ("mixed", "tower")]
    queries += [("regularization_losses", scope) for scope in (None, "net", "tower", "head/w")]
    return [[int(value.shape[0]) for value in api.get_collection(*query)] for query in queries]


@scenario
def editing_a_collection(api):
    made = [api.variable(tf.zeros([2])) for _ in range(3)]
    api.get_collection("trainable_variables").clear()
    api.get_collection_ref("trainable_variables").remove(made[1])
    api.add_to_collection("losses", tf.constant(1.0))
    del api.get_collection_ref("losses")[:]
    return [names(api.trainable_variables()), len(api.get_collection("losses"))]


@scenario
def created_global_step(api):
    missing = api.get_global_step()
    with api.variable_scope("train"):
        step = api.get_or_create_global_step()
    same = step is api.get_or_create_global_step()
    return [missing, step.name, step.dtype.base_dtype.name, same, outcome(api.create_global_step)]


@scenario
def global_step_found_by_name(api):
    api.variable(0, name="global_step", trainable=False)
    return [api.get_or_create_global_step().name, names(api.global_variables())]


@scenario
def debiased_averages(api):
    with api.variable_scope("bn"):
        mean = api.get_variable("mean", [2], trainable=False)
        for _ in range(2):
            api.assign_moving_average(mean, tf.ones([2]), 0.9)
    return names(api.global_variables())


@scenario
def mistakes(api):
    def under(reuse, *args, **kwargs):
        def attempt():
            with api.variable_scope("s", reuse=reuse):
                return api.get_variable(*args, **kwargs)

        return outcome(attempt)

    with api.variable_scope("s"):
        api.variable(0.0, name="plain")
    return [
        under(None, "v", [2]),
        under(None, "v", [2]),
        under(True, "v"),
        under(True, "v", [3]),
        under(True, "v", [2], tf.int32),
        under(True, "plain"),
        under(None, "no_shape"),
        under(None, "part_shape", [None, 2]),
        under(None, "both", [1], initializer=[1.0]),
        under(None, "types", dtype=tf.int32, initializer=[1.0]),
        under("yes", "v"),
        outcome(lambda: api.get_variables_to_restore(exclude="s")),
    ]


def main():
    from tensorflow.python.training import moving_averages

    framework = tf.contrib.framework
    api = types.SimpleNamespace(**{name: getattr(framework, name) for name in dir(framework)})
    for module in (tf.train, tf):
        vars(api).update({name: getattr(module, name) for name in dir(module)})
    api.variable, api.slim_variable = tf.Variable, framework.variable
    api.assign_moving_average = moving_averages.assign_moving_average
    results = {}
    for name, function in SCENARIOS.items():
        with tf.Graph().as_default():
            results[name] = function(api)
    print(json.dumps(results))


if __name__ == "__main__":
    main()
