"""What the code outside the steps finds in the place of the tensors that it still passes around."""

from __future__ import annotations

import ast

from transforms.analysis import containers
from transforms.analysis.facts import Site, Write
from transforms.analysis.values import Const, Container, Node, Value, options_of
from transforms.plan.planner import Plan, watched_name
from transforms.plan.segments import Stop
from transforms.plan.wiring import literal
from transforms.syntax import value_of, walk


def handles(plan: Plan, stop: Stop) -> list[str]:
    """Names of tensors that code outside the steps still passes around."""
    lines = {}
    exported = plan.builds[stop].exported if stop in plan.builds else set()
    defined = {step.definition.name for step in plan.steps if step.stop is stop}
    defined.update(plan.builds[stop].targets if stop in plan.builds else ())
    statements = [unit.statement for segment in stop.segments for unit in segment.units if unit.moved]
    targets = {node for statement in statements for node in walk(statement)}
    for write in plan.liveness.live_writes:
        is_left_behind = write.target in targets and write.target not in exported
        if is_left_behind and not plan.linker.pins.is_pinned(write) and plan.layout.is_open(write.site.frame):
            lines[ast.unparse(write.target)] = _stand_in(plan, write)
    lines = {target: text for target, text in lines.items() if target not in defined}
    lines |= {
        ast.unparse(target): step.definition.name
        for target, step in plan.router.carried.items()
        if target in targets
    }
    return [f"{target} = {text}\n" for target, text in lines.items() if target != text]


def _stand_in(plan: Plan, write: Write) -> str:
    """A hook asks for a tensor by its name, and a test for None must still find something."""
    options = set(options_of(write.value))
    watched = {node for request in plan.requests for node in request.run.watched}
    if options & (watched | plan.router.named) or options & plan.layout.facts.tested:
        return f'"{watched_name(plan.layout, write.value)}"'
    return "None"


def entries_left_behind(plan: Plan, stop: Stop) -> list[str]:
    """The entries that steps now put into a dict, if other code still looks them up."""
    lines = {}
    units = (unit for segment in stop.segments for unit in segment.units if unit.moved)
    for site in (occurrence.site for unit in units for occurrence in unit.occurrences):
        for held, target in site.mutated if isinstance(site.statement, ast.Assign) else ():
            match target:
                case ast.Subscript(_, ast.Constant(key)) if isinstance(held, Container):
                    is_needed = target not in plan.router.carried and _is_looked_up(plan, held, key)
                    items = [item for item in held.items if item.site is site]
                    if (
                        is_needed
                        and items
                        and (text := _outside_text(plan, site) or _skeleton(items[-1].value))
                    ):
                        lines[ast.unparse(target)] = text
    return [f"{target} = {text}\n" for target, text in lines.items()]


def _outside_text(plan: Plan, site: Site) -> str | None:
    """The name that is assigned, if it has its value outside the steps too."""
    value = value_of(site.statement)
    reads = [read for read in site.reads if read.expr is value and not plan.layout.is_symbolic(read.value)]
    is_outside = reads and not any(plan.layout.is_moved(write.site) for write in reads[0].writes)
    return ast.unparse(value) if value and is_outside else None


def _is_looked_up(plan: Plan, held: Container, key: object) -> bool:
    fetches = (request.run.fetch_expr for request in plan.requests if request not in plan.in_place)
    fetched = {node for expr in fetches if expr for node in walk(expr)}
    return any(
        read.slot == (held, key) and read.expr not in fetched and not plan.liveness.is_dead(site.statement)
        for site in plan.layout.facts.sites
        if not plan.layout.is_moved(site)
        for read in site.reads
    )


def _skeleton(value: Value) -> str | None:
    """The same nest, with None for each tensor. A variable has no such stand-in."""
    if isinstance(value, Const | Node):
        return repr(value.value) if isinstance(value, Const) else "None" if value.varies else None
    if not isinstance(value, Container) or not value.is_exact() or value.cls:
        return None
    parts: dict[object, Value] = dict(enumerate(item.value for item in value.items))
    if value.kind == "dict":
        parts = {key: items[-1].value for key, items in containers.entries(value).items()}
    texts: dict[object, str] = {
        key: text for key, part in parts.items() if isinstance(key, str | int) and (text := _skeleton(part))
    }
    return literal(value.kind, texts) if len(texts) == len(parts) else None
