"""Asks on the terminal for the fields of a human task's form."""

import asyncio
import json
import os
import sys
from contextlib import suppress
from typing import Any
from urllib.parse import unquote, urldefrag

import click

from swfc_runtime import WorkflowWaiting
from swfc_runtime.open_tasks import objections

from ..source.diagnostics import Report
from ..source.reader import read_data

Task = dict[str, Any]
Place = tuple[str, ...]

_ANSWERS = {"y": True, "yes": True, "true": True, "n": False, "no": False, "false": False}
_DEEPEST = 5

# Parallel branches may each open a task.
_one_at_a_time = asyncio.Lock()


def has_terminal() -> bool:
    return all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stderr))


async def ask(open_task: Task) -> Any:
    """Data that the task's schema accepts. If the input ends first, the run goes on waiting."""
    if not open_task.get("human"):
        raise WorkflowWaiting
    async with _one_at_a_time:
        assignee = open_task.get("assignee")
        _say("\n" + click.style(_printable(open_task["name"]), bold=True), end="")
        _say(_printable(f" (for {_shown(assignee)})") if assignee is not None else "")
        if open_task.get("description"):
            _say("\n".join(map(_printable, _shown(open_task["description"]).strip().splitlines())))
        try:
            return await _Form(open_task).filled()
        except asyncio.CancelledError:
            _say("\nThe task is no longer open.")
            raise


class _Form:
    def __init__(self, open_task: Task) -> None:
        self._task = open_task
        self._data: dict[str, Any] = {}

    async def filled(self) -> Any:
        schema, document = self._resolved(self._task.get("schema"), self._task.get("schema"))
        while True:
            self._data = {}
            if schema.get("properties"):
                await self._object(schema, document, (), self._data)
                data = self._data
            else:
                data = await self._whole(schema)
            if not (reasons := objections(self._task, data)):
                return data
            _object_to(reasons)

    async def _whole(self, schema: dict[str, Any]) -> Any:
        while True:
            text = await _line(f"  Data ({_wanted(schema)}): ")
            with suppress(ValueError):
                return _converted(text, schema) if text else {}
            _say(f"    Write {_wanted(schema)}.")

    async def _object(
        self, schema: dict[str, Any], document: Any, place: Place, data: dict[str, Any]
    ) -> None:
        required, properties = schema.get("required", ()), schema["properties"]
        fields = properties | {name: True for name in required if name not in properties}
        for name, given in fields.items():
            field, within = self._resolved(given, document)
            if name in required and field.get("properties") and len(place) < _DEEPEST:
                await self._object(field, within, (*place, name), data.setdefault(name, {}))
            elif given is not False:
                await self._field(field, (*place, name), data, name in required)

    async def _field(
        self, schema: dict[str, Any], place: Place, data: dict[str, Any], required: bool
    ) -> None:
        name = place[-1]
        default = f" [{_shown(schema['default'])}]" if "default" in schema else ""
        wanted = _wanted(schema) + ("" if required or default else ", optional")
        prompt = "  " + _printable(f"{schema.get('title') or '.'.join(place)} ({wanted}){default}: ")
        if "description" in schema:
            _say("  " + _printable(schema["description"]))
        while True:
            data.pop(name, None)
            text = await _line(prompt)
            if not text and not default and not required:
                return
            try:
                data[name] = schema["default"] if default and not text else _converted(text, schema)
            except ValueError:
                _say(_printable(f"    Write {_wanted(schema)}." if text else "    This one is required."))
                continue
            reasons = objections(self._task, self._data)
            if not (own := [reason for reason in reasons if tuple(reason["path"][: len(place)]) == place]):
                return
            _object_to(own)

    def _resolved(self, schema: Any, document: Any) -> tuple[dict[str, Any], Any]:
        """With what its `$ref` leads to, and the document of that. Where none is found, JSON is asked for."""
        schema = dict(schema) if isinstance(schema, dict) else {}
        with suppress(LookupError, TypeError):
            for _ in range(_DEEPEST):
                uri, pointer = urldefrag(schema.pop("$ref"))
                target = document = self._task["resources"][uri] if uri else document
                for step in pointer.split("/")[1:]:
                    target = target[unquote(step).replace("~1", "/").replace("~0", "~")]
                schema = {**target, **schema}
        return schema, document


def _kind(schema: dict[str, Any]) -> str | None:
    kinds = schema.get("type", [])
    kinds = [kinds] if isinstance(kinds, str) else [kind for kind in kinds if kind != "null"]
    return kinds[0] if len(kinds) == 1 else None


def _wanted(schema: dict[str, Any]) -> str:
    if "enum" in schema:
        return " / ".join(map(_shown, schema["enum"]))
    words = {"boolean": "y / n", "integer": "a whole number", "number": "a number", "string": "text"}
    return str(schema.get("format") or words.get(_kind(schema) or "", "JSON or YAML"))


def _converted(text: str, schema: dict[str, Any]) -> Any:
    """Raises ValueError if the text is not of the field's type."""
    for fold in (str, str.lower):
        for option in schema.get("enum", ()):
            if fold(_shown(option)) == fold(text):
                return option
    kind = _kind(schema)
    if not text or "enum" in schema or (kind == "boolean" and text.lower() not in _ANSWERS):
        raise ValueError(text)
    if kind in ("string", "boolean"):
        return text if kind == "string" else _ANSWERS[text.lower()]
    value = read_data(text, "the answer", report := Report())
    if report.error_count or (kind in ("integer", "number") and type(value) not in (int, float)):
        raise ValueError(text)
    return value


async def _line(prompt: str) -> str:
    """Timers go on meanwhile, and a task that times out leaves no reader behind."""
    _say(prompt, end="")
    loop, source, ready = asyncio.get_running_loop(), sys.stdin.fileno(), asyncio.Event()
    loop.add_reader(source, ready.set)
    try:
        await ready.wait()
        # A terminal hands over one line at a time.
        typed = os.read(source, 65536)
    finally:
        loop.remove_reader(source)
    if not typed:
        _say("")
        raise WorkflowWaiting
    return typed.decode(sys.stdin.encoding, errors="replace").strip()


def _object_to(reasons: list[dict[str, Any]]) -> None:
    for reason in reasons:
        _say(_printable(f"    Not accepted: {reason['message']}."))


def _shown(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def _say(text: str, end: str = "\n") -> None:
    click.echo(text + end, err=True, nl=False)
