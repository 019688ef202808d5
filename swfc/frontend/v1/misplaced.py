"""Hints for keys that mean something, but not where they were written."""

from collections.abc import Collection

_RETRY = "put the task in a `try` list, and give its `catch` the `retry`"
_CATCH = "put the task in a `try` list, with `catch` beside it"
_UNDO = "put the tasks that may fail in a `try` list, and those that undo the earlier ones under `catch.do`"
_SCHEMA = "put the JSON Schema itself under `document`"
_LIMIT = "write `limit: {attempt: {count: 3}}`"

# By a key that only that place knows, and then by the key that was written.
_HINTS = {
    "export": {
        **dict.fromkeys(("retry", "retries", "retryRef"), _RETRY),
        **dict.fromkeys(("catch", "onError", "onErrors"), _CATCH),
        **dict.fromkeys(("compensate", "compensation", "compensatedBy"), _UNDO),
        "name": "a task's name is its key: write `- NAME:`, and indent the rest under it",
    },
    "resource": dict.fromkeys(("type", "properties", "required", "$ref", "$schema"), _SCHEMA),
    "backoff": dict.fromkeys(("maxAttempts", "attempts", "count", "retries", "times"), _LIMIT),
}


def hint_for(key: str, known: Collection[str]) -> str | None:
    if list(known) == ["with"]:
        return f"put it under `with`: `with: {{{key}: ...}}`"
    return next((hints[key] for place, hints in _HINTS.items() if place in known and key in hints), None)
