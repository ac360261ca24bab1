"""The statements that run one training step or one evaluation in `sess`."""

from .dice import when
from .inputs import Inputs
from .recipe import Recipe
from .text import block, function, graph_names, lines, listed, spelled
from .training import Training


def training_run(
    recipe: Recipe, inputs: Inputs, training: Training, extras: list[str], summarises: bool
) -> str:
    """It leaves what is to be printed in `values`."""
    dice = recipe.dice
    start, feed = _feed(recipe, inputs, {**inputs.train_feeds, **training.feeds})
    ops = ["$train_op", *training.alongside, *extras]
    printed = {"loss": "$loss"}
    if dice.one_in(2, "fetch_score"):
        printed["score"] = "$score"
    if training.has_rate and dice.one_in(3, "fetch_rate"):
        printed["rate"] = "$rate"
    names = [f"{name}_value" for name in printed]
    fetches = listed(*ops, *printed.values())
    targets = listed(*["_"] * len(ops), *names)
    values = f"values = [{listed(*names)}]"
    write = "writer.add_summary({}, step)"

    def run(fetched: str) -> str:
        return f"sess.run({listed(fetched, feed)})"

    plain = f"{targets} = {run(f'[{fetches}]')}"
    if summarises:
        summed = f"{targets}, summary, count = {run(f'[{fetches}, $summary_op, $global_step]')}"
        plain = lines(
            block("if step % 2 == 0", summed, "writer.add_summary(summary, count)"), block("else", plain)
        )
    items = listed(
        *(f'"op{i}": {op}' for i, op in enumerate(ops)), *(f'"{k}": {v}' for k, v in printed.items())
    )
    apart = when(summarises, write.format(run("$summary_op")))
    has_default = recipe.driver == "interactive" or dice.chosen.get("session") in ("with", "as_default")
    is_operation = "$train_op = tf.group" in training.graph or training.graph.rstrip().endswith(
        "global_step)"
    )
    ways = {
        "list": lines(plain, values),
        "apart": lines(
            run(ops[0] if len(ops) == 1 else f"[{listed(*ops)}]"),
            f"values = {run(f'[{listed(*printed.values())}]')}",
            apart,
        ),
        "sliced": lines(f"values = {run(f'({fetches})')}[{len(ops)}:]", apart),
        "dict": lines(
            f"fetches = {{{items}}}",
            when(summarises, block("if step % 2 == 0", 'fetches["summary"] = $summary_op')),
            f"results = {run('fetches')}",
            when(summarises, block('if "summary" in results', write.format('results["summary"]'))),
            f"values = [results[key] for key in {list(printed)}]",
        ),
        "pieces": lines(
            f"fetches = [{listed(*printed.values())}]",
            f"fetches += [{listed(*ops)}]",
            when(summarises, block("if step % 2 == 0", "fetches.append($summary_op)")),
            f"results = {run('fetches')}",
            when(summarises, block("if step % 2 == 0", write.format("results[-1]"))),
            f"values = results[:{len(printed)}]",
        ),
        "methods": lines(
            f"values = [{listed(*(f'{name}.eval({feed})' for name in ['$loss', '$score']))}]",
            f"$train_op.run({feed})" if is_operation and len(ops) == 1 else run(f"[{listed(*ops)}]"),
            apart,
        ),
    }
    # A hook that stops the session forbids any run after the one that reached the last step.
    alone = dice.chosen.get("stop") == "hook"
    way = dice.pick(
        "fetches",
        *["list"] * 4,
        "dict",
        "pieces",
        *[when(not alone, "apart"), when(not alone, "sliced")],
        *[when(has_default, "methods")] * (4 if recipe.driver == "interactive" else 1),
    )
    return lines(training.before, start, ways[way], *(run(op) for op in training.after))


def evaluation_run(recipe: Recipe, inputs: Inputs) -> str:
    """It leaves what is to be printed in `measured`."""
    start, feed = _feed(recipe, inputs, inputs.eval_feeds)
    loss = "$eval_loss" if recipe.sharing == "evaluation_copy" else "$loss"
    keywords = listed(feed, "session=sess")
    built = f"tf.reduce_mean(tf.square($logits)), {loss}"
    ways = {
        "run": f"measured = sess.run({listed(f'[{loss}, $score]', feed)})",
        "outputs": f"""
            test_loss, outputs = sess.run({listed(f"[{loss}, $logits]", feed)})
            measured = [test_loss, np.abs(outputs).mean()]
            """,
        "eval": when(recipe.driver != "monitored", f"measured = [{loss}.eval({keywords})]"),
        "new_op": when(not recipe.graph_is_final, f"measured = sess.run({listed(f'[{built}]', feed)})"),
    }
    if recipe.sharing == "evaluation_copy" and recipe.norm in ("in_place", "by_hand"):
        # The training copy moves the statistics that the other reads, and in one run TF1 would race.
        apart = f"measured = [sess.run({listed(loss, feed)}), sess.run({listed('$score', feed)})]"
        ways |= {way: text and apart for way, text in ways.items() if way != "eval"}
    return lines(
        inputs.start_evaluation,
        when(inputs.is_fed, "batch_x, batch_y = test_x, test_y"),
        start,
        recipe.dice.one_of("evaluation", ways),
    )


def _feed(recipe: Recipe, inputs: Inputs, more: dict[str, str]) -> tuple[str | None, str]:
    """Statements that prepare a feed, and the argument that passes it."""
    feeds = {**inputs.feeds, **more}
    if not feeds:
        return None, ""
    inline = when(not inputs.columns, "inline")
    way = recipe.dice.pick("feed", inline, inline, "local", "items", "update", "zip", "helper")
    pairs = [f"{key}: {value}" for key, value in feeds.items()]
    literal = f"{{{listed(*pairs)}}}"
    if way == "inline":
        return None, f"feed_dict={literal}"
    columns = when(
        inputs.columns, block("for i, column in enumerate($columns)", "feed[column] = batch_x[:, i]")
    )
    if way == "helper" and inputs.is_fed:
        items = [f"feed[{key}] = {value}" for key, value in inputs.feeds.items()]
        body = lines("feed = dict()", *items, columns, "return feed")
        arguments = listed("batch_x, batch_y", *(f"${name}" for name in graph_names(body)))
        recipe.define("data_loader", spelled(function("make_feed", [arguments], body)))
        rest = listed(*(f"{key}: {value}" for key, value in more.items()))
        return lines(
            f"feed = make_feed({arguments})", when(more, f"feed.update({{{rest}}})")
        ), "feed_dict=feed"
    start = {
        "items": lines("feed = {}", *(f"feed[{key}] = {value}" for key, value in feeds.items())),
        "update": lines(f"feed = {{{pairs[0]}}}", *(f"feed.update({{{pair}}})" for pair in pairs[1:])),
        "zip": f"feed = dict(zip([{listed(*feeds)}], [{listed(*feeds.values())}]))",
    }.get(way, f"feed = {literal}")
    return lines(start, columns), "feed_dict=feed"
