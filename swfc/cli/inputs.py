"""Reads what the options of `swfc run` name: data, secrets, events and functions."""

import importlib.util
import re
import sys
import traceback
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

import click

from ..source.diagnostics import Report
from ..source.limits import MAX_DATA_BYTES
from ..source.reader import file_text, read_data, read_data_file
from .sources import show


def data(option: str, value: str) -> Any:
    """JSON or YAML text, `@FILE`, or `-` for standard input."""
    report = Report()
    if value == "-":
        try:
            text = sys.stdin.buffer.read(MAX_DATA_BYTES + 1).decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise click.BadParameter(f"standard input is not UTF-8: {error}", param_hint=option) from error
        return _checked(read_data(text, "<stdin>", report), report)
    if value.startswith("@"):
        return _checked(read_data_file(Path(value[1:]), report), report)
    if value.endswith((".json", ".yaml", ".yml")) and not any(mark in value for mark in ": \n"):
        hint = f"write @{value} to read that file, or put it in double quotes to pass it as text"
        raise click.BadParameter(hint, param_hint=option)
    return _checked(read_data(value, option, report), report)


def secrets(path: Path) -> dict[str, Any]:
    report = Report()
    found = _checked(read_data_file(path, report, secret=True), report)
    if not isinstance(found, dict):
        raise click.BadParameter(
            f"{path} must hold a mapping, with lines like `NAME: SECRET`", param_hint="--secrets"
        )
    return found


def events(path: Path) -> list[Any]:
    report = Report()
    text = _checked(file_text(path, report, str(path), MAX_DATA_BYTES), report)
    found = []
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        own = Report()
        event = read_data(line, str(path), own)
        for diagnostic in own.diagnostics:
            report.add(replace(diagnostic, line=number))
        if not own.error_count and not (isinstance(event, dict) and isinstance(event.get("type"), str)):
            problem = (
                f"line {number} of {path} is not a CloudEvent: each line must be an object with a `type`"
            )
            raise click.BadParameter(problem, param_hint="--events")
        if own.error_count:
            show(report.diagnostics)
            raise click.BadParameter(
                f"{path} must hold one whole CloudEvent on each line", param_hint="--events"
            )
        found.append(event)
    show(report.diagnostics)
    return found


def base_urls(values: tuple[str, ...]) -> dict[str, str]:
    found = {}
    for value in values:
        if (parts := re.fullmatch(r"(?:(.+?)=)??(https?://\S+)", value)) is None:
            raise click.BadParameter(
                f"{value!r} has no address that starts with http:// or https://", param_hint="--base-url"
            )
        found[parts[1] or ""] = parts[2]
    return found


def functions(path: Path) -> ModuleType:
    """The file as a module. Like a script, it can import what lies beside it."""
    name = "swfc_bound_functions"
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise click.BadParameter(f"{path} is not a Python file", param_hint="--bind")
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    sys.path.append(str(path.resolve().parent))
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        lines = [
            frame.lineno
            for frame in traceback.extract_tb(error.__traceback__)
            if frame.filename == spec.origin
        ]
        where = f"{path}:{lines[-1]}" if lines else str(path)
        raise click.BadParameter(f"{where}: {type(error).__name__}: {error}", param_hint="--bind") from error
    return module


def _checked(value: Any, report: Report) -> Any:
    show(report.diagnostics)
    if report.error_count:
        sys.exit(click.UsageError.exit_code)
    return value
