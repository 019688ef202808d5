from tests.workflows import fault, run


def note(word):
    return f"""[{{note: {{set: '"dropped"', export: {{as: '{{log: ($context.log + ["{word} \\($task.name) \\($input)"])}}'}}}}}}]"""


def test_extensions_wrap_in_order_and_their_results_are_dropped():
    text = f"""
    use:
      extensions:
        - outer: {{extend: set, before: {note("a")}, after: {note("d")}}}
        - inner: {{extend: all, when: '$task.name == "work"', before: {note("b")}, after: {note("c")}}}
    do:
      - group:
          do:
            - work: {{input: {{from: . + 1}}, set: . * 10, output: {{as: . + 1}}}}
            - skipped: {{if: 'false', set: .}}
    output: {{as: '[., $context.log]'}}
    """
    assert run(text, 1) == [21, ["a work 2", "b work 2", "c work 21", "d work 21"]]


def test_exit_before_stands_in_for_the_body():
    text = """
    use:
      extensions:
        - mock: {extend: raise, when: .mock, before: [{answer: {set: 'null', then: exit}}]}
    do:
      - work: {raise: {error: {type: real, status: 500}}, output: {as: '[.]'}}
    """
    assert run(text, {"mock": True}) == [None]
    assert fault(text, {"mock": False}).type == "real"


def test_the_functions_that_an_extension_calls_are_not_extended():
    text = """
    use:
      functions:
        count: {set: ., export: {as: '{n: ($context.n + 1)}'}}
      extensions:
        - audit: {extend: set, after: [{tell: {call: count}}]}
    do: [{a: {set: .}}, {b: {set: $context.n}}]
    """
    assert run(text) == 1


def test_a_fault_names_the_extensions_task():
    text = "use: {extensions: [{e: {extend: composite, before: [{bad: {set: error}}]}}]}\ndo: [{a: {do: []}}]"
    assert fault(text).instance == "/use/extensions/0/e/before/0/bad"
