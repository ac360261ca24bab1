"""`slim.evaluation` and its like become loops in plain view, around runs that are planned like any other."""

from __future__ import annotations

import ast

from transforms import naming
from transforms.analysis.named_graphs import uses
from transforms.analysis.sessions import argument
from transforms.analysis.values import Choice, Container, Node, Value, is_none, nodes_in
from transforms.api import graphs as api
from transforms.passes.context import Context
from transforms.passes.graph_calls import module_of, refusal, site_of, spelled, written
from transforms.rendering import Renderer, filled
from transforms.syntax import blocks_of, value_of

_SUMMARY_HOOK_PARAMETERS = ("log_dir", "summary_writer", "summary_op", "feed_dict")
_ONE_SHOT = "make_one_shot_iterator"
_WAITING = ("eval_interval_secs", "max_number_of_evaluations", "timeout", "timeout_fn")


def spell_out_evaluations(context: Context) -> None:
    """A preparation."""
    taken: dict[ast.AST, set[str]] = {}
    for call, executions in uses(context.facts, *api.EVALUATIONS).items():
        use = executions[0]
        editor = context.editor(site_of(use))
        statement = editor.module.statement_of(call)
        is_hidden = any(isinstance(a, ast.Starred) for a in call.args) or not all(
            k.arg for k in call.keywords
        )
        if is_hidden or blocks_of(statement) or not editor.owns_lines(statement):
            continue
        for execution in executions:
            _check_runs_apart(execution)
        scope = editor.scope_of(statement)
        names = taken.setdefault(scope, naming.variables(scope) | naming.parameters(scope))
        loop = _Loop(context, executions, statement, names)
        editor.insert_before(statement, loop.text())
        if isinstance(statement, ast.Expr) and value_of(statement) is call:
            editor.delete(statement)
        else:
            editor.replace(call, loop.result)


def _check_runs_apart(use: Node) -> None:
    """An evaluation had a session of its own, so restoring left the values of an open one alone."""
    site = site_of(use)
    for run in use.graph.runs:
        opened = run.session.site if run.session else None
        if opened and opened.time < site.time:
            shares_loop = set(run.site.loops) & set(site.loops) - set(opened.loops)
            if run.time > site.time or shares_loop:
                message = "this restores a checkpoint into a graph that an open session goes on using"
                raise refusal(
                    site, message, "build the model again for the evaluation, in a tf.Graph of its own"
                )


class _Loop:
    def __init__(
        self, context: Context, executions: list[Node], statement: ast.stmt, taken: set[str]
    ) -> None:
        self.context, self.executions, self.statement, self.taken = context, executions, statement, taken
        self.use = executions[0]
        self.editor = context.editor(site_of(self.use))
        self.name = self._fresh("evaluation")
        self.result = "None"

    def _fresh(self, name: str) -> str:
        self.taken.add(name := naming.fresh(name, self.taken))
        return name

    def _tf(self, symbol: str) -> str:
        return spelled(self.context, module_of(self.use), symbol)

    def _source(self, expr: ast.expr) -> str:
        return Renderer(self.editor).expression(expr, self.statement)

    def _given(self, *parameters: str) -> ast.expr | None:
        expr = written(self.use, *parameters)
        return None if expr is None or all(map(is_none, self.context.facts.values_of(expr))) else expr

    def _keywords(self, *parameters: str) -> list[str]:
        given = {name: written(self.use, name) for name in parameters}
        return [f"{name}={self._source(expr)}" for name, expr in given.items() if expr]

    def _run(self, fetches: str, feed: ast.expr | None) -> str:
        feeding = f", {self._source(feed)}" if feed else ""
        return f"{self._tf('tf.get_default_session')}().run({fetches}{feeding})"

    def _named(self, expr: ast.expr, name: str, lines: list[str]) -> str:
        """Ops that are made in the call are made once, before the loop."""
        made = nodes_in(*self.context.facts.values_of(expr))
        if not any(node.time > site_of(self.use).time for node in made):
            return self._source(expr)
        lines.append(f"{(name := self._fresh(name))} = {self._source(expr)}\n")
        return name

    def text(self) -> str:
        lines: list[str] = []
        indented, name = self.editor.indented, self.name
        updates, final = self._given("eval_op", "eval_ops"), self._given("final_op", "final_ops")
        batch = ""
        if updates:
            run = self._run(
                self._named(_whole(updates), "eval_op", lines), self._given("eval_op_feed_dict", "feed_dict")
            )
            batch = f"for _ in {name}.batches():\n" + indented(f"{run}\n")
        after = self._summaries(lines)
        if final:
            self.result = self._fresh(f"final_{naming.name_of(final, 'values')}")
            feed = self._given("final_op_feed_dict", "final_ops_feed_dict")
            after += f"{self.result} = {self._run(self._named(final, 'results', lines), feed)}\n"
        lines.append(f"{name} = tf2_support.CheckpointEvaluation({', '.join(self._settings())})\n")

        directory, path = written(self.use, "checkpoint_dir"), written(self.use, "checkpoint_path")
        checkpoint = self._fresh("checkpoint") if directory else self._source(path) if path else "None"
        body = f"with {name}.restored({checkpoint}):\n" + indented(batch or "pass\n") + after
        if directory:
            waiting = ", ".join([self._source(directory), *self._keywords(*_WAITING)])
            lines += [f"{self.result} = None\n"] * bool(final)
            body = f"for {checkpoint} in {name}.new_checkpoints({waiting}):\n" + indented(body)
        return "".join(lines) + body

    def _settings(self) -> list[str]:
        variables = written(self.use, "variables_to_restore")
        settings = [f"{self._tf('tf.train.Saver')}({self._source(variables) if variables else ''})"]
        if self.use.name in (api.SLIM_EVALUATE, api.SLIM_EVALUATION_LOOP):
            settings += [self._source(logdir) if (logdir := written(self.use, "logdir")) else "None"]
            count = argument(self.use.expr, ("master", "", "logdir", "num_evals"), "num_evals")
            settings += [f"num_evals={self._source(count) if count else 1}"]
        master = written(self.use, "master")
        is_local = isinstance(master, ast.Constant) and not master.value
        return settings + self._keywords(*["master"] * (not is_local), "scaffold", "hooks")

    def _summaries(self, lines: list[str]) -> str:
        """The statement that writes them, if there are any. What it needs is added to `lines`."""
        hook = self._summary_hook()
        if self.use.name in (api.SLIM_EVALUATE, api.SLIM_EVALUATION_LOOP):
            summary, feed = self._given("summary_op"), self._given("summary_op_feed_dict")
            is_default = not any("summary_op" in use.arguments for use in self.executions)
        else:
            given = (
                hook and argument(hook, _SUMMARY_HOOK_PARAMETERS, p) for p in ("summary_op", "feed_dict")
            )
            summary, feed = given
            self.editor.dropped.update(filter(None, (summary, feed)))
            is_default = hook is not None and summary is None
        if summary:
            fetch = self._named(summary, "summary_op", lines)
        elif is_default and any(use.members for use in self.executions):
            lines.append(f"{(fetch := self._fresh('summary_op'))} = {self._tf('tf.summary.merge_all')}()\n")
        else:
            return ""
        if not all(use.graph.global_step for use in self.executions):
            lines.append(f"{self._tf('tf.train.get_or_create_global_step')}()\n")
        return f"{self.name}.add_summary({self._run(fetch, feed)})\n"

    def _summary_hook(self) -> ast.Call | None:
        """The call that makes the hook for summaries. Any other hook may only count batches."""
        hooks = [hook for hook in _hooks_in(self.use.arguments.get("hooks")) if not is_none(hook)]
        origins = [hook.origin if isinstance(hook, Container) else "" for hook in hooks]
        calls = [
            call
            for _, call in self.context.calls_of(api.SUMMARY_HOOK)
            if any(hook in self.context.facts.values_of(call) for hook in hooks)
            if self.editor.scope_of(self.statement) in self.editor.module.ancestors(call)
        ]
        allowed = int(self.use.name in (api.EVALUATE, api.EVALUATE_REPEATEDLY))
        if len(origins) - origins.count(api.STOP_HOOK) != len(calls) or len(calls) > allowed:
            message = "this evaluation has hooks that do more than count batches and write its summaries"
            raise refusal(site_of(self.use), message, "do their work in plain code around the call")
        return next(iter(calls), None)


def _whole(fetches: ast.expr) -> ast.expr:
    """`updates` for `list(updates.values())`: it makes no difference to ops whose results are dropped."""
    match fetches:
        case ast.Call(ast.Name("list"), [inner]) | ast.Call(ast.Attribute(inner, "values"), []):
            return _whole(inner)
    return fetches


def _hooks_in(value: Value | None) -> list[Value]:
    if isinstance(value, Choice):
        return [hook for option in value.options for hook in _hooks_in(option)]
    if isinstance(value, Container) and value.kind != "opaque":
        return [hook for item in value.items for hook in _hooks_in(item.value)]
    return [value] if value else []


def restart_iterators(context: Context) -> None:
    """A preparation. A new session read a one-shot iterator from its start, which `iter` cannot do again."""
    for executions in uses(context.facts, *api.EVALUATIONS).values():
        for use in executions:
            is_only = use.name in (api.SLIM_EVALUATE, api.EVALUATE) and not site_of(use).loops
            others = [node for node in use.graph.nodes if node.name in api.EVALUATIONS and node is not use]
            if is_only and not use.graph.runs and not others:
                continue
            for node in use.graph.nodes:
                function = node.expr.func if isinstance(node.expr, ast.Call) else None
                if node.name == _ONE_SHOT and isinstance(function, ast.Attribute):
                    rewrite = filled("{}.make_initializable_iterator", function.value)
                    context.editor(site_of(node)).rewrites[function] = rewrite
