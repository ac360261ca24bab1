"""Writes a program around `tf.estimator.Estimator`."""

from .dice import when
from .inputs import batches, define_data
from .layouts import lay_out
from .losses import objective
from .networks import forward
from .recipe import Recipe
from .scripts import write_start
from .text import block, function, lines, listed, paragraphs
from .training import optimization

_HOOK = """
    class LossPrinter(tf.train.SessionRunHook):
        def __init__(self, loss):
            self.loss = loss

        def before_run(self, run_context):
            return tf.train.SessionRunArgs(self.loss)

        def after_run(self, run_context, run_values):
            print("RESULT step", run_values.results)
    """
_REPORT = 'print("RESULT test", results["global_step"], results["loss"], results["score"])'
_DRIVERS = {
    "once": f"""
        estimator.train(input_fn=train_input_fn, steps=&num_steps)
        results = estimator.evaluate(input_fn=test_input_fn)
        {_REPORT}
        """,
    "rounds": f"""
        for epoch in range(2):
            estimator.train(train_input_fn, max_steps=3 * (epoch + 1))
        results = estimator.evaluate(test_input_fn, steps=1)
        {_REPORT}
        """,
    "specs": f"""
        train_spec = tf.estimator.TrainSpec(train_input_fn, max_steps=&num_steps)
        eval_spec = tf.estimator.EvalSpec(test_input_fn, steps=None, throttle_secs=0)
        results, _ = tf.estimator.train_and_evaluate(estimator, train_spec, eval_spec)
        {_REPORT}
        """,
}
_PREDICT = """
    for prediction in estimator.predict(test_input_fn):
        print("RESULT prediction", *prediction["logits"])
    """
_READ_VARIABLES = """
    for name in estimator.get_variable_names():
        if name.startswith("net/head"):
            print("RESULT saved", name, np.abs(estimator.get_variable_value(name)).sum())
    """


def write_estimator(recipe: Recipe) -> None:
    dice = recipe.dice
    define_data(recipe)
    features = _input_functions(recipe)
    predicts = _model_function(recipe, features)
    config = "config=tf.estimator.RunConfig(save_summary_steps=2, keep_checkpoint_max=2)"
    arguments = listed("model_fn=model_fn, model_dir=&model_dir", when(dice.one_in(2, "config"), config))
    body = lines(
        f"estimator = tf.estimator.Estimator({arguments})",
        dice.one_of("calls", _DRIVERS),
        when(predicts and dice.one_in(2, "predict"), _PREDICT),
        when(dice.one_in(3, "print_weights"), _READ_VARIABLES),
    )
    write_start(recipe, dice.pick("start", "module", "main", "main", "app.run"), body)


def _input_functions(recipe: Recipe) -> str:
    """Returns how the model function finds its input."""
    kind = recipe.dice.pick("input", "dataset", "dict", "iterator", "numpy")
    for part in ("train", "test"):
        name, repeats = f"{part}_input_fn", part == "train"
        x = f'{{"x": {part}_x}}' if kind in ("dict", "numpy") else f"{part}_x"
        if kind == "numpy":
            options = f"batch_size=8, num_epochs={None if repeats else 1}, shuffle=False"
            recipe.define(
                "data_loader", f"{name} = tf.estimator.inputs.numpy_input_fn({x}, {part}_y, {options})"
            )
            continue
        result = "dataset.make_one_shot_iterator().get_next()" if kind == "iterator" else "dataset"
        dataset = batches(recipe, f"{x}, {part}_y", repeats)
        recipe.define("data_loader", function(name, [], f"dataset = {dataset}", f"return {result}"))
    return 'features["x"]' if kind in ("dict", "numpy") else "features"


def _model_function(recipe: Recipe, features: str) -> bool:
    """Returns whether it can predict."""
    dice = recipe.dice
    sections = {"network": forward(recipe), "loss": objective(recipe), "training": optimization(recipe).graph}
    has_hook = dice.one_in(2, "loss_hook")
    if has_hook:
        recipe.define("ops", _HOOK)
    trains = listed("train_op=$train_op", when(has_hook, "training_hooks=[LossPrinter($loss)]"))
    metrics = 'eval_metric_ops={"score": tf.metrics.mean($score)}'
    summary = when(dice.one_in(3, "summaries"), 'tf.summary.scalar("score", $score)')

    def spec(*arguments: str) -> str:
        return f"return tf.estimator.EstimatorSpec({listed('mode', *arguments)})"

    def mode_is(mode: str) -> str:
        return f"if mode == tf.estimator.ModeKeys.{mode}"

    predict = block(mode_is("PREDICT"), spec('predictions={"logits": $logits}'))
    layout = lay_out(recipe, ["x", "y", "is_training"], sections, lines(predict, trains, metrics, "$loss"))
    layout.finish(recipe)
    train, evaluate = spec("loss=$loss", trains), spec("loss=$loss", metrics)
    is_staged = len(layout.build) == len(sections)
    if is_staged:
        network, loss, update = layout.build
        endings = {
            "evaluate_first": paragraphs(block(mode_is("EVAL"), evaluate), update, train),
            "train_first": paragraphs(block(mode_is("TRAIN"), update, train), evaluate),
            "one_spec": paragraphs(update, spec("loss=$loss", trains, metrics)),
        }
        body = paragraphs(network, predict, loss, summary, dice.one_of("modes", endings))
    else:
        endings = {
            "one_spec": spec("loss=$loss", trains, metrics),
            "train_first": lines(block(mode_is("TRAIN"), train), block("else", evaluate)),
        }
        body = paragraphs(*layout.build, summary, dice.one_of("modes", endings))
    start = lines(f"x, y = {features}, labels", "is_training = mode == tf.estimator.ModeKeys.TRAIN")
    recipe.define("models", function("model_fn", ["features", "labels", "mode"], start, layout.spell(body)))
    return is_staged
