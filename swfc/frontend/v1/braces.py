"""Finding `${ }` inside longer text."""

from collections.abc import Iterator


def embedded_spans(text: str) -> Iterator[tuple[int, int]]:
    start = text.find("${")
    while start >= 0 and (end := closing(text, start + 2, len(text))) is not None:
        yield start, end
        start = text.find("${", end)


def closing(text: str, at: int, stop: int) -> int | None:
    """Just past the brace that ends the jq, whose strings may hold braces and further jq."""
    awaited = ["}"]
    while awaited and at < stop:
        character = text[at]
        if character == awaited[-1]:
            awaited.pop()
        elif awaited[-1] != '"':
            awaited += {"{": "}", "(": ")", '"': '"'}.get(character, "")
        elif character == "\\":
            at += 1
            awaited += ")" if text.startswith("(", at) else ""
        at += 1
    return None if awaited else at
