"""Small values and checks that tasks need."""

import json

from . import jq
from .errors import Fault, Json
from .version import VERSION


def as_array(value: Json) -> list[Json]:
    """What a loop goes through."""
    if not isinstance(value, list):
        raise Fault("expression", f"A loop needs an array, not {jq.type_name(value)}")
    return value


def runtime_descriptor() -> Json:
    return {"name": "swfc", "version": VERSION, "metadata": {}}


def parse_json(text: str) -> Json:
    """For a constant that nests deeper than Python's parser allows."""
    return json.loads(text)
