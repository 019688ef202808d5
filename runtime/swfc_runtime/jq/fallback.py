"""The few built-ins that are left to libjq, which is imported on first use."""

from functools import cache
from typing import Any

from ..errors import Fault, Json
from .values import Error, tojson, whole


def libjq(name: str, value: Json, *args: Json) -> Json:
    """The one value of the built-in `name`."""
    return stream_of(name, value, *args)[0]


def stream_of(name: str, value: Json, *args: Json) -> list[Json]:
    try:
        answer = _program(name, len(args)).input_text(tojson([value, *args])).first()
    except ValueError as error:
        raise Error(str(error)) from None
    if isinstance(answer, dict):
        raise Error(answer["error"])
    # The binding makes an int of every whole float, however few of its digits are known.
    return [whole(float(item)) if type(item) is int else item for item in answer]


@cache
def _program(name: str, arity: int) -> Any:
    try:
        import jq
    except ImportError:
        raise Fault("configuration", f"this use of jq's `{name}` needs the package `jq`") from None
    args = "; ".join(f"$given[{i + 1}]" for i in range(arity))
    return jq.compile(f". as $given | try [.[0] | {name}{f'({args})' if args else ''}] catch {{error: .}}")
