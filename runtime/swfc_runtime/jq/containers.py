"""Functions of whole arrays and objects."""

import math
from collections.abc import Generator, Iterator
from itertools import product

from ..errors import Json
from .access import at, each, get, has, key, keys_unsorted, length
from .arithmetic import subtract
from .ordering import equal, less
from .streams import NOTHING, first, numbers, shallow
from .values import DEEPEST, Error, Filter, Stream, mismatch, tostring, truthy, type_name


def to_entries(value: Json) -> Json:
    return [{"key": name, "value": value[name]} for name in keys_unsorted(value)]


def from_entries(entries: Json) -> Json:
    result = {}
    for entry in each(entries):
        if type(entry) is dict and type(name := entry.get("key")) is str and "value" in entry:
            result[name] = entry["value"]
            continue
        for spelling in ("key", "Key", "name", "Name"):
            if truthy(name := get(entry, spelling)):
                break
        result[key(name)] = get(entry, "value" if has(entry, "value") else "Value")
    return result


def reverse(value: Json) -> Json:
    if isinstance(value, list):
        return value[::-1]
    size = length(value)
    return [at(value, size - 1 - i) for i in numbers(0, size)]


def flatten(items: Json, depth: Json = math.inf) -> Json:
    if less(depth, 0):
        raise Error("flatten depth must not be negative")
    flat = []
    pending = [(iter(each(items)), depth)]
    while pending:
        rest, depth = pending[-1]
        for item in rest:
            if isinstance(item, list) and depth != 0:
                pending.append((iter(item), subtract(depth, 1)))
                break
            flat.append(item)
        else:
            pending.pop()
    return flat


def transpose(rows: Json) -> Json:
    width = max(map(length, each(rows)), default=0)
    return [[at(row, i) for row in each(rows)] for i in numbers(0, width)]


def combinations(choices: Json) -> Iterator[Json]:
    columns = []
    while length(choices):
        columns.append(list(each(at(choices, 0))))
        if not columns[-1]:
            return
        choices = choices[1:]
    yield from map(list, product(*columns))


def contains(whole: Json, part: Json) -> bool:
    if isinstance(whole, str) and isinstance(part, str):
        return part in whole
    if type_name(whole) != type_name(part) or (isinstance(whole, bool) and whole is not part):
        raise mismatch(whole, part, "cannot have their containment checked")
    pending = [_containment(whole, part)]
    answer: Json = None
    while pending:
        if len(pending) > DEEPEST + 1:
            raise Error("Containment check too deep")
        try:
            pending.append(_containment(*pending[-1].send(answer)))
            answer = None
        except StopIteration as finished:
            pending.pop()
            answer = finished.value
    return bool(answer)


def _containment(whole: Json, part: Json) -> Generator[tuple[Json, Json], bool, bool]:
    """In place of calling itself it yields a pair, and is sent the answer for that."""
    if isinstance(whole, dict) and isinstance(part, dict):
        for name, wanted in part.items():
            if name not in whole or not (yield whole[name], wanted):
                return False
        return True
    if isinstance(whole, list) and isinstance(part, list):
        for wanted in part:
            for item in whole:
                if (yield item, wanted):
                    break
            else:
                return False
        return True
    return part in whole if isinstance(whole, str) and isinstance(part, str) else equal(whole, part)


def indexed(rows: Stream, names: Filter) -> Json:
    """`INDEX`. `names` gives a stream."""
    return {tostring(name): row for row in rows for name in names(row)}


def walk(value: Json, change: Filter) -> Iterator[Json]:
    """`change` gives a stream."""

    def visit(value: Json) -> Stream:
        if isinstance(value, list):
            value = [changed for item in value for changed in visit(item)]
        elif isinstance(value, dict):
            members = ((name, first(visit(item), NOTHING)) for name, item in value.items())
            value = {name: item for name, item in members if item is not NOTHING}
        yield from change(value)

    return shallow(visit(value))
