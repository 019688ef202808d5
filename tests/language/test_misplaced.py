"""Habits from other tools get a hint that says what to write here."""

import pytest

from tests.workflows import ERRORS, diagnostics


def catching(catch):
    return f"do: [{{pay: {{try: [{{rest: {{wait: PT1S}}}}], catch: {catch}}}}}]"


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("do: [{a: {set: {}, retry: {delay: PT1S}}}]", "give its `catch` the `retry`"),
        ("do: [{a: {set: {}, onError: b}}]", "with `catch` beside it"),
        ("do: [{a: {set: {}, compensatedBy: b}}]", "under `catch.do`"),
        ("do: [{a: {set: {}, inptu: {}}}]", "did you mean `input`?"),
        ("input: {schema: {type: object}}\ndo: [{a: {set: {}}}]", "under `document`"),
        (catching("{errors: {status: 503}}"), "`with: {status: ...}`"),
        (catching("{errors: {wiht: {status: 503}}}"), "did you mean `with`?"),
        (catching("{retry: {maxAttempts: 3}}"), "`limit: {attempt: {count: 3}}`"),
        (catching("{retry: {limit: 3}}"), "a mapping with `attempt` or `duration`"),
        ("do: [{name: greet, set: {}}]", "write `- greet:`"),
        ("do: [{call: http, with: {}}]", "write `- NAME:`, and indent `call`"),
    ],
)
def test_the_hint_says_where_it_belongs(text, hint):
    (found,) = (each for each in diagnostics(text) if each.severity == "error")
    assert hint in found.hint


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("communication", "communication"),
        ("Timeout", "timeout"),
        (ERRORS + "comunication", "communication"),
        ("https://serverlessworkflow.io/errors/timeout", "timeout"),
        (ERRORS + "timeout", None),
        ("https://open-workflow-specification.org/dsl/errors/types/timeout", None),
        ("https://shop.example.com/errors/timeout", None),
        ("declined", None),
    ],
)
def test_a_filter_that_misses_a_standard_error_is_a_warning(written, meant):
    found = diagnostics(catching(f"{{errors: {{with: {{type: '{written}'}}}}}}"))
    hints = [each.hint for each in found if each.code == "uncaught-error"]
    assert hints == ([f"write `{ERRORS}{meant}`"] if meant else [])
