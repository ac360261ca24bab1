"""The data, and the part of the graph that gives `$x`, `$y` and `$is_training`."""

from dataclasses import dataclass, field

from .recipe import OUTPUTS, VOCABULARY, WIDTH, Recipe
from .text import function, lines

_TARGETS = {
    "regression": "np.tanh(scores).astype(np.float32)",
    "classes": "scores.argmax(1).astype(np.int32)",
    "one_hot": f"np.eye({OUTPUTS}, dtype=np.float32)[scores.argmax(1)]",
    "multilabel": "(scores > 0).astype(np.float32)",
}


@dataclass
class Inputs:
    graph: str
    is_fed: bool = False
    has_queues: bool = False
    runs_out: bool = False
    feeds: dict[str, str] = field(default_factory=dict)  # values are in terms of batch_x and batch_y
    train_feeds: dict[str, str] = field(default_factory=dict)
    eval_feeds: dict[str, str] = field(default_factory=dict)
    columns: bool = False  # `$columns` is a list of placeholders, one for each column of batch_x
    start_training: str | None = None
    start_evaluation: str | None = None


def define_data(recipe: Recipe) -> None:
    features = f"rng.randn(count, {WIDTH}).astype(np.float32)"
    if recipe.has_tokens:
        features = f"rng.randint(0, {VOCABULARY}, (count, {WIDTH})).astype(np.int32)"
    load = function(
        "load_data",
        ["count", "seed"],
        "rng = np.random.RandomState(seed)",
        f"examples = {features}",
        f"noise = 0.1 * rng.randn(count, {OUTPUTS})",
        f"scores = examples[:, :{OUTPUTS}] - examples[:, 1:{OUTPUTS + 1}] + noise",
        f"return examples, {_TARGETS[recipe.task]}",
    )
    recipe.define("data_loader", load)
    recipe.define("data_loader", "train_x, train_y = load_data(48, 0)\ntest_x, test_y = load_data(8, 1)")


def batches(recipe: Recipe, arrays: str, repeats: bool = True) -> str:
    """An expression for a dataset."""
    mapped = ".map(lambda a, b: (a, tf.identity(b)))" * recipe.dice.one_in(3, "map")
    prefetched = ".prefetch(1)" * recipe.dice.one_in(3, "prefetch")
    source = f"tf.data.Dataset.from_tensor_slices(({arrays}))"
    return f"{source}{mapped}{'.repeat()' * repeats}.batch(&batch_size){prefetched}"


def graph_inputs(recipe: Recipe) -> Inputs:
    define_data(recipe)
    fed = [*["placeholders"] * 7, "dict", "dict", "list", "columns", "by_name"]
    switched = ["initializable", "reinitializable", "handle"]
    kind = recipe.dice.pick(
        "input",
        *fed * recipe.runs_itself,
        "constants",
        "one_shot",
        "one_shot",
        "queue",
        *switched * recipe.runs_itself,
    )
    inputs = _placeholders(recipe, kind) if kind in fed else _pipeline(recipe, kind)
    if recipe.switch != "python":
        inputs.train_feeds["$is_training"] = "True"
        switch = "tf.placeholder_with_default(False, shape=())"
        if recipe.switch == "placeholder":
            inputs.eval_feeds["$is_training"] = "False"
            switch = 'tf.placeholder(tf.bool, name="is_training")'
        inputs.graph = lines(inputs.graph, f"$is_training = {switch}")
    return inputs


def _declarations(recipe: Recipe, rows: str) -> tuple[str, str]:
    target = f"tf.int32, [{rows}]" if recipe.task == "classes" else f"tf.float32, [{rows}, {OUTPUTS}]"
    return (
        f'tf.placeholder({_feature_type(recipe)}, [{rows}, {WIDTH}], name="x")',
        f'tf.placeholder({target}, name="y")',
    )


def _feature_type(recipe: Recipe) -> str:
    return "tf.int32" if recipe.has_tokens else "tf.float32"


def _placeholders(recipe: Recipe, kind: str) -> Inputs:
    x, y = _declarations(recipe, recipe.dice.pick("rows", "None", "None", "&batch_size"))
    graph, x_key, y_key = {
        "placeholders": (f"$x = {x}\n$y = {y}", "$x", "$y"),
        "by_name": (f"$x = {x}\n$y = {y}", '"x:0"', '"y:0"'),
        "list": (f"$holders = [{x}, {y}]\n$x, $y = $holders", "$holders[0]", "$holders[1]"),
        "dict": (
            f'$holders = {{"x": {x}, "y": {y}}}\n$x = $holders["x"]\n$y = $holders["y"]',
            '$holders["x"]',
            '$holders["y"]',
        ),
        "columns": (
            f"""
            $columns = []
            for i in range({WIDTH}):
                $columns.append(tf.placeholder({_feature_type(recipe)}, [None], name="column%d" % i))
            $x = tf.stack($columns, axis=1)
            $y = {y}
            """,
            None,
            "$y",
        ),
    }[kind]
    feeds = {x_key: "batch_x", y_key: "batch_y"} if x_key else {y_key: "batch_y"}
    return Inputs(lines(graph), is_fed=True, feeds=feeds, columns=not x_key)


def _pipeline(recipe: Recipe, kind: str) -> Inputs:
    if kind == "constants":
        return Inputs("$x = tf.constant(train_x)\n$y = tf.convert_to_tensor(train_y)")
    if kind == "queue":
        graph = """
            example = tf.train.slice_input_producer([train_x, train_y], shuffle=False)
            $x, $y = tf.train.batch(example, batch_size=&batch_size, num_threads=1)
            """
        return Inputs(lines(graph), has_queues=True)
    if kind == "one_shot":
        dataset = f"dataset = {batches(recipe, 'train_x, train_y')}"
        return Inputs(lines(dataset, "$x, $y = dataset.make_one_shot_iterator().get_next()"))

    inputs = Inputs("")
    inputs.runs_out = kind != "handle" and not recipe.graph_is_final and recipe.dice.one_in(2, "runs_out")
    if kind == "initializable":
        x, y = _declarations(recipe, "None")
        start = "sess.run($iterator.initializer, feed_dict={{$all_x: {0}_x, $all_y: {0}_y}})"
        inputs.start_training, inputs.start_evaluation = start.format("train"), start.format("test")
        graph = f"""
            $all_x = {x}
            $all_y = {y}
            dataset = {batches(recipe, "$all_x, $all_y", not inputs.runs_out)}
            $iterator = dataset.make_initializable_iterator()
            """
    else:
        both = f"""
            train_set = {batches(recipe, "train_x, train_y", not inputs.runs_out)}
            test_set = {batches(recipe, "test_x, test_y")}
            """
        structure = "train_set.output_types, train_set.output_shapes"
        if kind == "reinitializable":
            inputs.start_training, inputs.start_evaluation = "sess.run($train_init)", "sess.run($test_init)"
            iterators = f"""
                $iterator = tf.data.Iterator.from_structure({structure})
                $train_init = $iterator.make_initializer(train_set)
                $test_init = $iterator.make_initializer(test_set)
                """
        else:
            inputs.train_feeds["$handle"], inputs.eval_feeds["$handle"] = "train_key", "test_key"
            inputs.start_training = "train_key, test_key = sess.run([$train_handle, $test_handle])"
            iterators = f"""
                $handle = tf.placeholder(tf.string, shape=[])
                $iterator = tf.data.Iterator.from_string_handle($handle, {structure})
                $train_handle = train_set.make_one_shot_iterator().string_handle()
                $test_handle = test_set.make_one_shot_iterator().string_handle()
                """
        graph = lines(both, iterators)
    inputs.graph = lines(graph, "$x, $y = $iterator.get_next()")
    return inputs
