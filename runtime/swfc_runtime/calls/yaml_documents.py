"""Reading a fetched YAML 1.2 document as JSON data.

PyYAML's own loaders follow YAML 1.1, where `no` is false and a date is not text, and they recurse without
limit. So only its parser is used.
"""

import math
import re
from collections.abc import Iterator

import yaml

from ..errors import Json

DEEPEST = 200
MOST_ALIASED_VALUES = 1_000_000

_WORDS = {
    spelling: value
    for word, value in (("null", None), ("true", True), ("false", False))
    for spelling in (word, word.title(), word.upper())
} | {"": None, "~": None}
_INTEGER = re.compile(r"[-+]?[0-9]{1,4000}")
_RADIX = re.compile(r"0o[0-7]{1,4000}|0x[0-9a-fA-F]{1,3000}")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")


def parse_yaml(text: str) -> Json:
    """A `ValueError` says what the text is instead."""
    try:
        return _Reader(yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))).document()
    except yaml.MarkedYAMLError as error:
        line = f" on line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise ValueError(f"neither JSON nor YAML: {error.problem}{line}") from None
    except yaml.YAMLError:
        raise ValueError("neither JSON nor YAML: it has control characters") from None


class _Reader:
    def __init__(self, events: Iterator[yaml.Event]) -> None:
        self._events = events
        self._anchors: dict[str, tuple[Json, int]] = {}
        self._count = self._aliased = 0

    def document(self) -> Json:
        starts = (event for event in self._events if isinstance(event, yaml.DocumentStartEvent))
        if next(starts, None) is None:
            raise ValueError("empty")
        value = self._value(next(self._events), 0)
        if next(starts, None) is not None:
            raise ValueError("YAML with more than one document")
        return value

    def _value(self, event: yaml.Event, depth: int) -> Json:
        if depth > DEEPEST:
            raise ValueError(f"YAML that is nested more than {DEEPEST} deep")
        if isinstance(event, yaml.AliasEvent):
            return self._alias(str(event.anchor))
        before = self._count
        self._count += 1
        value: Json
        if isinstance(event, yaml.ScalarEvent):
            is_text = event.tag in ("!", "tag:yaml.org,2002:str") or (event.style and not event.tag)
            value = event.value if is_text else _plain(event.value)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(item, depth + 1) for item in self._members()]
        else:
            value = self._mapping(depth + 1)
        if isinstance(event, yaml.NodeEvent) and event.anchor:
            self._anchors[event.anchor] = value, self._count - before
        return value

    def _members(self) -> Iterator[yaml.Event]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _mapping(self, depth: int) -> dict[str, Json]:
        own: dict[str, Json] = {}
        merged: dict[str, Json] = {}
        for event in self._members():
            key = self._value(event, depth)
            if isinstance(key, list | dict):
                raise ValueError("YAML with a key that is not text")
            name = event.value if isinstance(event, yaml.ScalarEvent) else str(key)
            value = self._value(next(self._events), depth)
            sources = value if isinstance(value, list) else [value]
            if name == "<<" and all(isinstance(source, dict) for source in sources):
                for source in reversed(sources):
                    merged |= source
            else:
                own[name] = value
        return merged | own

    def _alias(self, name: str) -> Json:
        if name not in self._anchors:
            raise ValueError(f"YAML whose alias *{name} names no earlier value")
        value, size = self._anchors[name]
        self._count += size
        self._aliased += size
        if self._aliased > MOST_ALIASED_VALUES:
            raise ValueError(f"YAML whose aliases expand to more than {MOST_ALIASED_VALUES:,} values")
        return value


def _plain(text: str) -> Json:
    if text in _WORDS:
        return _WORDS[text]
    if _INTEGER.fullmatch(text):
        return int(text)
    if _RADIX.fullmatch(text):
        return int(text, 0)
    if _FLOAT.fullmatch(text) and math.isfinite(number := float(text)):
        return number
    return text
