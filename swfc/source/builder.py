"""Assembling the tree, by the rules that YAML and JSON share: unique keys, finite numbers and the limits."""

import math
from dataclasses import dataclass, field, replace
from typing import NoReturn

from . import limits
from .diagnostics import Report
from .nodes import Node
from .positions import Span
from .spelling import Style
from .suggest import suggest

Scalar = bool | int | float | str | None

_MOST_GUESSES = 20


class Refused(Exception):
    """No tree can be had. Its arguments are those of `Report.error`."""

    def __init__(self, span: Span, code: str, message: str, hint: str) -> None:
        super().__init__(span, code, message, hint)
        self.span = span


@dataclass(slots=True)
class _Anchor:
    """What an alias stands for, and how big that is. `node` is None until its end has been read."""

    node: Node | None
    values: int
    characters: int
    height: int = 0


@dataclass(slots=True)
class _Open:
    items: list[Node] | dict[str, Node]
    span: Span
    anchor: _Anchor | None = None
    height: int = 0
    written_keys: dict[str, Span] = field(default_factory=dict)
    key_span: Span | None = None
    """Set between a key and its value."""
    key: str | None = None
    """None if the key was refused, and its value is to be dropped."""
    merging: bool = False


class Builder:
    """Takes keys and values in the order of the text. Unless it is to `keep` them, it only checks them."""

    def __init__(self, report: Report, keep: bool = True) -> None:
        self._report = report
        self._keep = keep
        self._top: list[Node] = []
        self._open: list[_Open] = []
        self._anchors: dict[str, _Anchor] = {}
        self._values = self._characters = 0
        self._alias_values = self._alias_characters = self._unknown_aliases = 0
        self.wants_key = False

    @property
    def root(self) -> Node | None:
        return self._top[0] if self._top else None

    def key(self, name: str, span: Span, merging: bool = False) -> None:
        self._values += 1
        self._characters += len(name)
        mapping = self._open[-1]
        mapping.key, mapping.key_span, mapping.merging = name, span, merging
        self.wants_key = False
        first = mapping.written_keys.setdefault(name, span)
        if first is not span:
            mapping.key = None
            message = f"the key `{shortened(name)}` is repeated; it is first used on line {first.line}"
            hint = "merge several with `<<: [*one, *other]`" if merging else "remove or rename one of them"
            self._report.error(span, "duplicate-key", message, hint)

    def scalar(self, value: Scalar, span: Span, raw: str, style: Style) -> None:
        self._values += 1
        self._characters += len(raw)
        self._add(Node(value, span, self._open[-1].key_span if self._open else None, raw, style))

    def start(self, items: list[Node] | dict[str, Node], span: Span, anchor: str | None = None) -> None:
        self._check_depth(1, span)
        opened = _Open(items, span)
        if anchor is not None:
            opened.anchor = self._anchors[anchor] = _Anchor(None, self._values, self._characters)
        self._values += 1
        self._open.append(opened)
        self.wants_key = isinstance(items, dict)

    def end(self) -> None:
        closed = self._open.pop()
        parent = self._open[-1] if self._open else None
        node = Node(closed.items, closed.span, parent.key_span if parent else None)
        if parent:
            parent.height = max(parent.height, closed.height + 1)
        if anchor := closed.anchor:
            anchor.node, anchor.height = node, closed.height + 1
            anchor.values = self._values - anchor.values
            anchor.characters = self._characters - anchor.characters
        self._add(node)

    def anchor_scalar(self, name: str, node: Node) -> None:
        self._anchors[name] = _Anchor(node, 1, len(node.raw))

    def alias(self, name: str, span: Span) -> None:
        anchor = self._anchors.get(name) or self._unknown_anchor(name, span)
        if anchor.node is None:
            message = f"the alias `*{name}` is inside its own anchor, so it would expand for ever"
            raise Refused(span, "limit", message, "move the shared part out to an anchor of its own")
        self._check_depth(anchor.height, span)
        self._values += anchor.values
        self._characters += anchor.characters
        self._alias_values += anchor.values
        self._alias_characters += anchor.characters
        if self._alias_values > limits.MAX_ALIAS_VALUES:
            _refuse_expansion(span, f"{limits.MAX_ALIAS_VALUES:,} values")
        if self._alias_characters > limits.MAX_ALIAS_CHARACTERS:
            _refuse_expansion(span, f"{limits.MAX_ALIAS_CHARACTERS:,} characters")
        if self.wants_key and not anchor.height:
            self.key(anchor.node.written(), span)
        elif self._open:
            parent = self._open[-1]
            parent.height = max(parent.height, anchor.height)
            self._add(replace(anchor.node, key_span=parent.key_span))
        else:
            self._add(anchor.node)

    def integer(self, text: str, span: Span, base: int = 10) -> int:
        if len(text.lstrip("+-")) > limits.MAX_INTEGER_DIGITS:
            message = f"this integer has more than {limits.MAX_INTEGER_DIGITS:,} digits"
            raise Refused(span, "limit", message, "put it in quotes to keep it as a string")
        return int(text, base)

    def real(self, text: str, span: Span) -> float:
        number = math.nan if text.lower().endswith((".inf", ".nan")) else float(text)
        if math.isfinite(number):
            return number
        message = f"`{shortened(text)}` is not a number that JSON can hold"
        hint = "write a finite number below 1.8e308 or `null`, or put it in quotes if it is text"
        self._report.error(span, "not-json", message, hint)
        return 0.0

    def _add(self, node: Node) -> None:
        if not self._open:
            self._top.append(node)
            self.wants_key = False
            return
        parent = self._open[-1]
        if isinstance(parent.items, list):
            if self._keep:
                parent.items.append(node)
            self.wants_key = False
        elif parent.key_span is None:
            self._refuse_key(node)
            parent.key, parent.key_span, self.wants_key = None, node.span, False
        else:
            if parent.key is not None and parent.merging:
                self._merge(parent.items, node)
            elif parent.key is not None and self._keep:
                parent.items[parent.key] = node
            parent.key_span, self.wants_key = None, True

    def _merge(self, items: dict[str, Node], node: Node) -> None:
        for part in node.value if isinstance(node.value, list) else [node]:
            if isinstance(part.value, dict):
                for key, item in part.value.items():
                    items.setdefault(key, item)
            else:
                message = "`<<` merges a mapping or a list of mappings, and this is neither"
                hint = "write `<<: *name` with the anchor of a mapping, or `'<<'` for an ordinary key"
                self._report.error(node.place, "yaml-syntax", message, hint)

    def _refuse_key(self, node: Node) -> None:
        span = node.span
        hint = "put the key in quotes"
        if span.source.lines[span.line - 1].startswith("{{", max(0, span.column - 2)):
            hint = "YAML reads `{{ x }}` as mappings: quote it, or write an expression such as `${ .x }`"
        kind = "mapping" if isinstance(node.value, dict) else "list"
        self._report.error(span, "not-json", f"a key must be a string, and this one is a {kind}", hint)

    def _unknown_anchor(self, name: str, span: Span) -> _Anchor:
        hint = f"write `&{name}` before the value to share, or quote text that starts with `*`"
        self._unknown_aliases += 1
        # Each guess reads every anchor.
        if self._unknown_aliases <= _MOST_GUESSES:
            hint = suggest(name, self._anchors, hint)
        self._report.error(span, "yaml-syntax", f"no anchor `&{name}` comes before this alias", hint)
        merging = bool(self._open) and self._open[-1].merging
        return _Anchor(Node({} if merging else None, span), 1, 0)

    def _check_depth(self, height: int, span: Span) -> None:
        if len(self._open) + height > limits.MAX_DEPTH:
            raise too_deep(span)


def too_deep(span: Span) -> Refused:
    message = f"lists and mappings are nested more than {limits.MAX_DEPTH} deep"
    return Refused(span, "limit", message, "flatten the structure, or move a part of it elsewhere")


def shortened(text: str) -> str:
    return text if len(text) <= 80 else text[:77] + "..."


def _refuse_expansion(span: Span, limit: str) -> NoReturn:
    hint = "use fewer aliases, above all of values that hold aliases themselves"
    raise Refused(span, "limit", f"the aliases up to here expand to more than {limit}", hint)
