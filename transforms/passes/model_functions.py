"""Prepares a TF1 program for planning, by making each model_fn a plain function that only estimators call."""

from __future__ import annotations

import ast
from collections import defaultdict

from transforms import naming
from transforms.analysis.facts import Facts, Frame, Trace
from transforms.analysis.sessions import argument
from transforms.analysis.values import Bound, Function, Instance
from transforms.api.estimator import MODEL_PARAMETERS
from transforms.lines import SPACE, split_lines
from transforms.passes.context import Context
from transforms.plan.folding import binds
from transforms.plan.trainers import can_become_class
from transforms.rendering import Renderer
from transforms.syntax import COMPREHENSIONS, has_calls

_SCOPES = (ast.Lambda, *COMPREHENSIONS)


def simplify_model_functions(context: Context) -> None:
    """One estimator at a time, since each change decides what the next can do."""
    facts = context.facts
    by_call: dict[ast.AST, list[Trace]] = defaultdict(list)
    for trace in facts.traces:
        if trace.model_fn:
            by_call[trace.estimator.expr].append(trace)
    for call, traces in by_call.items():
        given = argument(call, ["model_fn"], "model_fn")
        if (
            given is None
            or all(can_become_class(facts, t) for t in traces)
            or not all(t.frame for t in traces)
        ):
            continue
        if not all("features" in _passed(trace) for trace in traces):
            continue
        if not (_lambda_to_partial(context, traces, given) or _make_builder(context, by_call, traces)):
            _wrap(context, traces, given)
        return


def _passed(trace: Trace) -> list[str]:
    """The parameters that the estimator fills."""
    assert trace.frame
    made_for_it = (w for w in trace.frame.sites[0].writes if isinstance(w.target, ast.arg))
    names = [str(write.slot[1]) for write in made_for_it]
    callee, taken = trace.model_fn, set[str]()
    while isinstance(callee, Bound):
        taken |= {*names[: len(callee.args)], *callee.keywords}
        callee = callee.function
    return [name for name in names if name in MODEL_PARAMETERS and name not in taken]


def _lambda_to_partial(context: Context, traces: list[Trace], given: ast.expr) -> bool:
    """`lambda features, mode: model(features, mode, size)` only adds arguments."""
    if (
        not isinstance(given, ast.Lambda)
        or not isinstance(call := given.body, ast.Call)
        or has_calls(call.func)
    ):
        return False
    callees = [frame for frame in context.facts.frames if frame.call is call]
    own = naming.parameters(given.args)
    function = callees[0].function if len({frame.node for frame in callees}) == 1 else None
    if function is None or given.args.defaults:
        return False
    names = [parameter.arg for parameter in function.node.args.args][callees[0].receiver is not None :]
    if len(call.args) > len(names) or any(isinstance(node, ast.Starred) for node in call.args):
        return False
    pairs = [*zip(names, call.args, strict=False), *((k.arg, k.value) for k in call.keywords)]
    extras = [(name, expr) for name, expr in pairs if ast.unparse(expr) != name or name not in own]
    defaulted = set(names).intersection(MODEL_PARAMETERS) - {name for name, _ in pairs}
    if defaulted or any(not name or has_calls(expr) or naming.variables(expr) & own for name, expr in extras):
        return False
    editor = context.editor(callees[0].caller or traces[0].site)
    arguments = [editor.source(call.func), *(f"{name}={editor.source(expr)}" for name, expr in extras)]
    if extras and not _imports_functools(editor.module.tree):
        imports = [node for node in editor.module.tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
        if not imports:
            return False
        editor.insert_after(imports[-1], "import functools\n")
    editor.replace(given, f"functools.partial({', '.join(arguments)})" if extras else arguments[0])
    return True


def _imports_functools(tree: ast.Module) -> bool:
    imports = (node for node in tree.body if isinstance(node, ast.Import))
    return any(alias.name == "functools" and not alias.asname for node in imports for alias in node.names)


def _make_builder(context: Context, by_call: dict[ast.AST, list[Trace]], first: list[Trace]) -> bool:
    """A method, or a function with more parameters, keeps those and returns a model_fn."""
    facts = context.facts
    functions = {trace.frame.node for trace in first if trace.frame}
    calls = {c: ts for c, ts in by_call.items() if any(t.frame and t.frame.node in functions for t in ts)}
    traces = [trace for group in calls.values() for trace in group]
    frames = {trace.frame.node: trace.frame for trace in traces if trace.frame}
    passed = {tuple(_passed(trace)) for trace in traces if trace.frame}
    arguments = {call: argument(call, ["model_fn"], "model_fn") for call in calls}
    if frames.keys() != functions or len(passed) != 1 or not all(arguments.values()):
        return False
    names = passed.pop()
    if not all(isinstance(trace.model_fn, Bound | Instance | Function) and trace.frame for trace in traces):
        return False
    if not all(_can_be_builder(facts, frame, traces, names) for frame in frames.values()):
        return False
    for frame in frames.values():
        _nest_body(context, frame, names)
    for call, given in arguments.items():
        editor = context.editor(calls[call][0].estimator.site or calls[call][0].site)
        assert given
        if isinstance(given, ast.Call) and ast.unparse(given.func).endswith("partial") and given.args:
            editor.dropped.add(given.args[0])
            editor.replace(given, Renderer(editor).call(given, editor.source(given.args[0])))
        else:
            editor.replace(given, f"{Renderer(editor).operand(given)}()")
    return True


def _can_be_builder(facts: Facts, frame: Frame, traces: list[Trace], passed: tuple[str, ...]) -> bool:
    function = frame.node
    if not isinstance(function, ast.FunctionDef) or function.args.kwarg or function.args.vararg:
        return False
    roots = {trace.frame for trace in traces}
    kept = naming.parameters(function.args) - set(passed)
    is_plain = all(ast.unparse(d) in ("staticmethod", "classmethod") for d in function.decorator_list)
    return (
        is_plain
        and all(other in roots for other in facts.frames if other.node is function)
        and kept.isdisjoint(name for statement in function.body for name in binds(statement))
        and "super" not in naming.variables(function)
    )


def _nest_body(context: Context, frame: Frame, passed: tuple[str, ...]) -> None:
    function, editor = frame.node, context.editors[frame.module]
    assert isinstance(function, ast.FunctionDef)
    editor.dropped.update(parameter for parameter in function.args.args if parameter.arg in passed)
    inner = naming.fresh("model_fn", naming.variables(function) | naming.parameters(function))
    body = editor.indented(Renderer(editor).block(function.body))
    text = f"def {inner}({', '.join(passed)}):\n{body}\nreturn {inner}\n"
    whole = split_lines(Renderer(editor).statement(function, with_comments=False))
    editor.replace(function, "".join(whole[: -body.count("\n")]) + editor.indented(text))


def _wrap(context: Context, traces: list[Trace], given: ast.expr) -> None:
    """Anything else is called from a function of its own, and so becomes a helper of the steps."""
    site = traces[0].estimator.site
    assert site
    editor, passed = context.editor(site), {tuple(_passed(trace)) for trace in traces}
    statement = editor.module.statement_of(given)
    if len(passed) != 1 or not editor.starts_line(statement):
        return
    names, taken = passed.pop(), naming.identifiers(editor.module.tree)
    name, source = naming.fresh("model_fn", taken), editor.source(given)
    is_repeated = site.loops or any(isinstance(outer, _SCOPES) for outer in editor.module.ancestors(given))
    needs_builder = is_repeated or (has_calls(given) and not isinstance(given, ast.Lambda))
    if isinstance(given, ast.Lambda) and not needs_builder:
        parameters, result = ast.unparse(given.args), Renderer(editor).expression(given.body, statement)
    else:
        callee = "network" if needs_builder else editor.dedented(source, statement)
        parameters, result = ", ".join(names), f"{callee}({', '.join(f'{n}={n}' for n in names)})"
    code = f"def {name}({parameters}):\n" + editor.indented(f"return {result}\n")
    if needs_builder:  # each estimator keeps the function that it was given
        builder = naming.fresh("build_trainer", taken)
        code = f"def {builder}(network):\n" + editor.indented(f"{code}\nreturn {name}\n")
        name = f"{builder}({source})"
    editor.insert_before(statement, f"{SPACE}{code}{SPACE}")
    editor.replace(given, name)
