"""A short way to write the rows of symbols that tf2_support has with TF1's arguments."""

from __future__ import annotations

from collections.abc import Mapping

from transforms.api.rows import Kind, Row


def supported(module: str, kind: Kind, table: Mapping[str, str]) -> list[Row]:
    """`table` gives the parameters of each group of names. `old=new` is called `new` in tf2_support."""
    return [
        Row(f"{module}.{name}", kind, f"tf2_support.{new or name}", tuple(params.split()))
        for names, params in table.items()
        for name, _, new in (word.partition("=") for word in names.split())
    ]
