"""Hyperparameters that can be overridden from text."""

from __future__ import annotations

import json
import numbers
import re
from collections.abc import Mapping
from typing import Any

_HPARAM_SETTING = r"([a-zA-Z][\w.]*)\s*=\s*(?:([^,\[]*)|\[([^\]]*)\])(?:$|,\s*)"


class HParams:
    """Settings as attributes. Each keeps the type of its first value when it is overridden."""

    def __init__(self, hparam_def: None = None, model_structure: Any = None, **kwargs: Any) -> None:
        if hparam_def:
            raise NotImplementedError("TF2 has no HParamDef; pass the settings by keyword.")
        self._hparam_types: dict[str, tuple[type, bool]] = {}
        self._model_structure = model_structure
        for name, value in kwargs.items():
            self.add_hparam(name, value)

    def add_hparam(self, name: str, value: Any) -> None:
        if getattr(self, name, None) is not None:
            raise ValueError(f"The name {name} is taken.")
        is_list = isinstance(value, (list, tuple))
        if is_list and not value:
            raise ValueError(f"{name} is empty, so its elements have no type.")
        self._hparam_types[name] = type(value[0] if is_list else value), is_list
        setattr(self, name, value)

    def set_hparam(self, name: str, value: Any) -> None:
        setattr(self, name, self._converted(name, value))

    def del_hparam(self, name: str) -> None:
        if hasattr(self, name):
            delattr(self, name)
            del self._hparam_types[name]

    def parse(self, values: str) -> HParams:
        """Overrides settings from text such as "rate=0.1,sizes=[3,4]"."""
        parsed: dict[str, Any] = {}
        while values:
            setting = re.match(_HPARAM_SETTING, values)
            if not setting or setting[1] not in self or setting[1] in parsed:
                raise ValueError(f"This setting is malformed, unknown or repeated: {values}")
            name, single, several = setting.groups()
            kind = self._hparam_types[name][0]
            words = [single] if several is None else several.replace(",", " ").split()
            items = [_parse_hparam(kind, word) for word in words]
            parsed[name] = items[0] if several is None else items
            values = values[setting.end() :]
        return self.override_from_dict(parsed)

    def override_from_dict(self, values_dict: Mapping[str, Any]) -> HParams:
        for name, value in values_dict.items():
            self.set_hparam(name, value)
        return self

    def set_from_map(self, values_map: Mapping[str, Any]) -> HParams:
        return self.override_from_dict(values_map)

    def parse_json(self, values_json: str) -> HParams:
        return self.override_from_dict(json.loads(values_json))

    def to_json(self, indent: Any = None, separators: Any = None, sort_keys: bool = False) -> str:
        return json.dumps(self.values(), indent=indent, separators=separators, sort_keys=sort_keys)

    def values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._hparam_types}

    def get(self, key: str, default: Any = None) -> Any:
        if key not in self:
            return default
        if default is not None:
            self._converted(key, default)  # raises if the default could not stand in for the setting
        return getattr(self, key)

    def get_model_structure(self) -> Any:
        return self._model_structure

    def set_model_structure(self, model_structure: Any) -> None:
        self._model_structure = model_structure

    def __contains__(self, key: str) -> bool:
        return key in self._hparam_types

    def __str__(self) -> str:
        return ",".join(f"{name}={value}" for name, value in self.values().items())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({sorted(self.values().items())})"

    def _converted(self, name: str, value: Any) -> Any:
        kind, is_list = self._hparam_types[name]
        if isinstance(value, list) != is_list:
            raise ValueError(f"{name} takes {'a list' if is_list else 'one value'}, not {value!r}.")
        return [_cast_hparam(name, kind, v) for v in value] if is_list else _cast_hparam(name, kind, value)


def _parse_hparam(kind: type, word: str) -> Any:
    if kind is not bool:
        return kind(word)
    return word in ("true", "True") or (word not in ("false", "False") and bool(int(word)))


def _cast_hparam(name: str, kind: type, value: Any) -> Any:
    if kind in (type(value), type(None)):
        return value
    families: tuple[Any, ...] = ((str, bytes), bool, numbers.Integral, numbers.Number)
    if isinstance(value, bool) or any(issubclass(kind, f) and not isinstance(value, f) for f in families):
        raise ValueError(f"{name} is of type {kind.__name__}, which {value!r} is not.")
    return kind(value)
