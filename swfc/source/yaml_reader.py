"""YAML 1.2 with the core schema, as far as JSON can hold it."""

import re
from typing import Any

import yaml

from .builder import Builder, Refused, Scalar, shortened
from .diagnostics import Report
from .json_reader import whole_characters
from .libyaml import Events
from .nodes import Node
from .positions import Source, Span
from .spelling import Style
from .yaml_errors import ODD_SPACE_AFTER_KEY, explain

_STANDARD = "tag:yaml.org,2002:"
_SCALAR_TAGS = ("str", "int", "float", "bool", "null")
_STYLES: dict[str | None, Style] = {"'": "single", '"': "double", "|": "block", ">": "block"}
_CORE = re.compile(
    r"(?P<null>~|null|Null|NULL|)"
    r"|(?P<bool>true|True|TRUE|false|False|FALSE)"
    r"|(?P<int>[-+]?[0-9]++|0o[0-7]++|0x[0-9a-fA-F]++)"
    r"|(?P<float>[-+]?(?:\.[0-9]++|[0-9]++(?:\.[0-9]*+)?)(?:[eE][-+]?[0-9]++)?"
    r"|[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))"
)
_BASES = {"0o": 8, "0x": 16}
_PROPERTIES = re.compile(r"(?:(?:&[-0-9A-Z_a-z]++|![^ \t\n]*+)(?:[ \t\n]++|#.*+)*+)*+")
_COMMENT_CLOSING_BRACE = re.compile(r"[ \t]++(#.*\})")
_ESCAPED_TAG = re.compile(r"![^\s!%]*+%")
_END_OF_ENTRY = re.compile(r"[ \t\n]*+[,}]")
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]")


def read_yaml(source: Source, report: Report) -> Node | None:
    """The one document of `source`, or None if it has none. Raises `Refused`."""
    if found := _FORBIDDEN.search(source.text):
        code = f"{ord(found[0]):04X}"
        message = f"YAML does not allow the control character U+{code}"
        hint = f"remove it, or write `\\u{code}` inside double quotes"
        raise Refused(source.span(found.start()), "bad-character", message, hint)
    return _Reader(source, report).read()


class _Reader:
    def __init__(self, source: Source, report: Report) -> None:
        self.source = source
        self.report = report
        self.events = Events(source)
        self.builder = Builder(report)
        self.opened: list[Any] = []
        self.last_scalar: Node | None = None

    def read(self) -> Node | None:
        try:
            for event in self.events:
                kind = type(event)
                if kind is yaml.ScalarEvent:
                    self.scalar(event)
                elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
                    self.start(event, "map" if kind is yaml.MappingStartEvent else "seq")
                elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                    self.opened.pop()
                    self.builder.end()
                elif kind is yaml.AliasEvent:
                    self.builder.alias(event.anchor, self.place(event)[0])
        except yaml.MarkedYAMLError as error:
            bracket = self.opened[-1] if self.opened and self.opened[-1].flow_style else None
            bracket_index = bracket.end_mark.index - 1 if bracket else None
            raise explain(error, self.source, self.last_scalar, bracket_index) from None
        except UnicodeDecodeError:
            # libyaml lets through some `%` escapes of a tag that are not UTF-8, and gives no position.
            tag = _ESCAPED_TAG.search(self.source.text)
            span = self.source.span(tag.start() if tag else 0)
            hint = "remove the tag, or put the value in quotes"
            raise Refused(span, "yaml-syntax", "the `%` escapes of a tag are not UTF-8", hint) from None
        return self.builder.root

    def place(self, event: Any) -> tuple[Span, str]:
        """Where an event's own text is, past any anchor and tag, and that text."""
        start, end = event.start_mark.index, event.end_mark.index
        text = self.source.text
        if text.startswith(("&", "!"), start) and (properties := _PROPERTIES.match(text, start, end)):
            start = properties.end()
        span = self.source.span(start, end)
        if not self.opened and self.builder.root is not None and start < end:
            self.refuse_second_document(span)
        return span, text[start:end]

    def refuse_second_document(self, span: Span) -> None:
        hint = "give each document a file of its own, or remove the `---` above"
        raise Refused(span, "yaml-syntax", "a second YAML document starts here; a file holds one", hint)

    def start(self, event: Any, kind: str) -> None:
        span, _ = self.place(event)
        if not self.opened and self.builder.root is not None:
            self.refuse_second_document(span)
        if event.tag not in (None, "!", _STANDARD + kind):
            self.refuse_tag(event, "a mapping" if kind == "map" else "a list")
        self.builder.start({} if kind == "map" else [], span, event.anchor)
        self.opened.append(event)

    def scalar(self, event: Any) -> None:
        span, raw = self.place(event)
        if not self.opened and not raw:
            return
        text, style = self.events.value(event), _STYLES.get(event.style, "plain")
        if style == "plain":
            self.check_plain(text, span, event.end_mark.index)
        elif style == "double":
            text = whole_characters(text, span, self.report)
        is_key = self.builder.wants_key
        value: Scalar = text
        if event.tag is not None:
            value = self.tagged(event, text, span)
        elif style == "plain" and (event.anchor or not is_key) and (found := _CORE.fullmatch(text)):
            value = self.convert(found.lastgroup, text, span)
        if is_key:
            self.builder.key(text, span, merging=raw == "<<" and event.tag in (None, _STANDARD + "merge"))
        else:
            self.builder.scalar(value, span, raw, style)
        if event.anchor:
            self.builder.anchor_scalar(event.anchor, Node(value, span, None, raw, style))
        if "\n" in raw:
            self.last_scalar = Node(value, span, None, raw, style)

    def convert(self, kind: str | None, text: str, span: Span) -> Scalar:
        match kind:
            case "null":
                return None
            case "bool":
                return text.lower() == "true"
            case "int" if text[:2] in _BASES:
                return self.builder.integer(text[2:], span, _BASES[text[:2]])
            case "int":
                return self.builder.integer(text, span)
        return self.builder.real(text, span)

    def tagged(self, event: Any, text: str, span: Span) -> Scalar:
        if event.tag == "!":
            tag = self.source.span(event.start_mark.index)
            message = "YAML reads this `!` as a tag, and leaves it out of the value"
            self.report.warning(tag, "yaml-trap", message, "remove the `!`, or put the whole value in quotes")
            return text
        if event.tag == _STANDARD + "str" or (event.tag == _STANDARD + "merge" and text == "<<"):
            return text
        kind = found.lastgroup if (found := _CORE.fullmatch(text)) else "str"
        if kind == "int" and event.tag == _STANDARD + "float" and text[:2] not in _BASES:
            kind = "float"
        if event.tag == f"{_STANDARD}{kind}":
            return self.convert(kind, text, span)
        self.refuse_tag(event, f"`{shortened(text)}`")
        return text

    def refuse_tag(self, event: Any, value: str) -> None:
        start = self.source.text.index("!", event.start_mark.index)
        tag = event.tag.replace(_STANDARD, "!!")
        if event.tag in [_STANDARD + name for name in (*_SCALAR_TAGS, "map", "seq")]:
            message, hint = f"the tag `{tag}` does not fit {value}", "remove the tag, or change the value"
        else:
            message = f"the tag `{shortened(tag)}` names no JSON type"
            hint = "remove the tag, or put the value in quotes if it starts with `!`"
        self.report.error(self.source.span(start, start + len(tag)), "not-json", message, hint)

    def check_plain(self, text: str, span: Span, end: int) -> None:
        """Warns of what is valid YAML, but hardly what was meant."""
        if text[:1].isspace():
            message = f"this starts with U+{ord(text[0]):04X}, which YAML reads as text and not as a space"
            self.report.warning(span, "yaml-trap", message, "use ordinary spaces, or put the text in quotes")
        elif not text.isascii() and (odd := ODD_SPACE_AFTER_KEY.match(text)):
            message = f"U+{ord(odd[1]):04X} follows the `:`, so YAML reads this as text and not as a key"
            self.report.warning(
                span, "yaml-trap", message, "use an ordinary space, or put the text in quotes"
            )
        elif self.builder.wants_key and self.opened[-1].flow_style and self.lacks_value(end):
            message = f"YAML reads `{shortened(text)}` as a key with no value"
            hint = "put a space after a key's `:`, and quotes around a value that holds a comma"
            self.report.warning(span, "yaml-trap", message, hint)
        elif (
            "${" in text
            and text.count("{") > text.count("}")
            and (comment := _COMMENT_CLOSING_BRACE.match(self.source.text, end))
        ):
            message = "` #` starts a YAML comment, which cuts this expression short"
            hint = "put the whole value in single quotes: `'${ ... }'`"
            self.report.warning(self.source.span(*comment.span(1)), "yaml-trap", message, hint)

    def lacks_value(self, end: int) -> bool:
        """Of a key in braces, as in `{a:1}` and `{title: Hello, world}`. `!!set` and `{{ x }}` are errors."""
        text, brace = self.source.text, self.opened[-1].start_mark.index
        refused = self.opened[-1].tag is not None or text[brace - 1 : brace] == "{"
        return not refused and bool(_END_OF_ENTRY.match(text, end))
