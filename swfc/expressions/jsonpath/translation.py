"""A parsed JSONPath as jq text. Each step takes one value and gives those that it selects."""

import json
import re
from typing import Any

from lark import Token, Tree

from ...source.suggest import suggest
from ..jq.problems import Problem, Unreadable

_FUNCTIONS = {
    "length": "(arrays, objects, strings) | length",
    "size": "(arrays, objects, strings) | length",
    "sum": "arrays | map(numbers) | add",
    "min": "arrays | map(numbers) | min",
    "max": "arrays | map(numbers) | max",
    "avg": "arrays | map(numbers) | select(length > 0) | add / length",
    "keys": "objects | keys_unsorted",
    "first": "arrays | first",
    "last": "arrays | last",
}

# What a filter tests.
_CANDIDATES = '(if type == "array" then . elif type == "object" then [.] else [] end)'

# Of `$a` and `$b`.
_WORDS = {
    "in": "any($b | arrays[]; . == $a)",
    "nin": "all($b | arrays[]; . != $a)",
    "contains": "any(($a | arrays[] | . == $b), ($a | strings | contains($b | strings)); .)",
    "size": "any($a | arrays, strings; length == $b)",
    "empty": "any($a | arrays, strings; (length == 0) == $b)",
    "subsetof": "any($a | arrays; . - [$b | arrays[]] == [])",
    "anyof": "any($a | arrays[]; IN($b | arrays[]))",
    "noneof": "any($a | arrays[]; IN($b | arrays[])) | not",
}


def translate(path: Tree[Token]) -> str:
    program = _value(path, ".")
    refers_to_root = any(inner.children[0] == "$" for inner in path.find_data("inner"))
    return f". as $__root | {program}" if refers_to_root else program


def plain_steps(path: Tree[Token]) -> list[str | int] | None:
    start, steps = _parts(path)
    keys = [_key(step) for step in steps]
    return None if start != "$" or None in keys else [key for key in keys if key is not None]


def _parts(path: Any) -> tuple[str, list[Any]]:
    first, *steps = path.children
    if isinstance(first, Token):
        return str(first), steps
    return "$", [first.children[0] if first.data == "same" else first, *steps]


def _key(step: Any) -> str | int | None:
    """What a step selects, if that is a single key or position."""
    if step.data == "field":
        return str(step.children[0])
    return _member(step.children[0]) if step.data == "members" and len(step.children) == 1 else None


def _value(path: Any, root: str) -> str:
    start, steps = _parts(path)
    functions: list[str] = []
    while steps and steps[-1].data == "function":
        functions.insert(0, _step(steps.pop()))
    origin = {"$": root, "@": "."}.get(start, start)
    keys = [_key(step) for step in steps]
    if None in keys:
        program = f"[{' | '.join([origin, *map(_step, steps)])}]"
    elif keys:
        program = f"(try {origin}{''.join(f'[{json.dumps(key)}]' for key in keys)} catch null)"
    else:
        program = origin
    return f"([{' | '.join([program, *functions])}] | first)" if functions else program


def _step(step: Any) -> str:
    match step.data, step.children:
        case "field" | "members", _:
            keys = [_key(step)] if step.data == "field" else list(map(_member, step.children))
            if len(keys) > 1 and all(isinstance(key, str) for key in keys):
                return f"(objects | with_entries(select(.key | IN({json.dumps(keys)[1:-1]}))))"
            return f"({', '.join(map(_present, keys))})"
        case "every", _:
            return ".[]?"
        case "slice", [start, end]:
            return f"(arrays | .[{_member(start) if start else 0}:{_member(end) if end else ''}][])"
        case "filter", [test]:
            return f"({_CANDIDATES}[] | select({_test(test)}))"
        case "descend_field", [name]:
            return f".. | {_present(str(name))}"
        case "descend_every", _:
            return ".. | .[]?"
        case "descend", [inner] if inner.data == "filter":
            return f".. | objects | select({_test(inner.children[0])})"
        case "descend", [inner]:
            return f".. | {_step(inner)}"
    (call,) = step.children
    if (name := call.removesuffix("()")) not in _FUNCTIONS:
        message = f"swfc does not know the JSONPath function `{name}`"
        raise Unreadable(Problem.at(call, "unknown-function", message, suggest(name, _FUNCTIONS)))
    return f"({_FUNCTIONS[name]})"


def _present(key: str | int | None) -> str:
    if isinstance(key, int):
        return f"(arrays | select(length > {key if key >= 0 else -key - 1})[{key}])"
    return f"(objects | select(has({json.dumps(key)}))[{json.dumps(key)}])"


def _member(token: Token) -> str | int:
    if token.type == "STRING":
        return re.sub(r"\\(u[0-9a-fA-F]{4}|.)", _unescaped, token[1:-1], flags=re.DOTALL)
    if not token.lstrip("-").isdigit():
        raise Unreadable(Problem.at(token, "jsonpath-syntax", "a position is a whole number", "quote a key"))
    return int(token)


def _unescaped(escape: re.Match[str]) -> str:
    known = len(escape[1]) > 1 or escape[1] in "bfnrt"
    return str(json.loads(f'"{escape[0]}"')) if known else escape[1]


def _test(test: Any) -> str:
    match test.data, test.children:
        case "either" | "both", parts:
            return f"({(' or ' if test.data == 'either' else ' and ').join(map(_test, parts))})"
        case "negation", [inner]:
            return f"({_test(inner)} | not)"
        case "exists", [path]:
            start, steps = _parts(path)
            origin = {"$": "$__root", "@": "."}.get(start, start)
            return f"(isempty({' | '.join([origin, *map(_step, steps)])}) | not)"
        case "search", [subject, regex]:
            pattern, _, flags = regex[1:].rpartition("/")
            whole = json.dumps(f"(?{flags}:\\A(?:{pattern})\\z)".replace("(?s", "(?m", 1))
            return f"any({_operand(subject)} | strings; test({whole}))"
    left, operator, right = test.children
    a, b = _operand(left), _operand(right)
    if operator in ("==", "!="):
        return f"({a} {operator} {b})"
    if operator in _WORDS:
        return f"({a} as $a | {b} as $b | {_WORDS[operator]})"
    if right.data == "literal" and right.children[0].type != "CONSTANT":
        return f'({a} | type == "{right.children[0].type.lower()}" and . {operator} {b})'
    ordered = f'($a | type) == ($b | type) and ($a | type | IN("number", "string")) and $a {operator} $b'
    return f"({a} as $a | {b} as $b | {ordered})"


def _operand(operand: Any) -> str:
    if operand.data == "list":
        return f"[{', '.join(map(_operand, operand.children))}]"
    if operand.data == "literal":
        (token,) = operand.children
        return json.dumps(_member(token)) if token.type == "STRING" else f"({token})"
    return _value(operand, "$__root")
