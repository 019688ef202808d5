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


def test_extensions_of_one_name_keep_their_own_conditions():
    text = f"""
    use:
      extensions:
        - log: {{extend: set, when: 'true', after: {note("a")}}}
        - log: {{extend: set, when: 'false', after: {note("b")}}}
    do: [{{work: {{set: .}}}}]
    output: {{as: $context.log}}
    """
    assert run(text, 1) == ["a work 1"]


def test_after_runs_on_success_only_and_before_any_jump():
    text = f"""
    use:
      extensions:
        - log: {{extend: all, when: '$task.name != "guard"', after: {note("after")}}}
    do:
      - guard: {{try: [{{bad: {{set: error}}}}], catch: {{}}}}
      - pick: {{switch: [{{always: {{then: last}}}}]}}
      - passed: {{set: .}}
      - last: {{set: . + 1, then: end}}
    output: {{as: $context.log}}
    """
    assert run(text, 1) == ["after pick 1", "after last 2"]


def test_branches_are_extended_but_not_those_that_an_extension_starts():
    text = """
    use:
      functions:
        count: {fork: {branches: [{one: {set: ., export: {as: '{n: ($context.n + 1)}'}}}]}}
      extensions:
        - audit: {extend: set, when: '$task.definition.set == "."', before: [{tell: {call: count}}]}
    do: [{both: {fork: {branches: [{a: {set: .}}, {b: {set: .}}]}}}]
    output: {as: $context.n}
    """
    assert run(text) == 2


def test_an_extension_reads_the_keys_of_the_task_and_either_form_of_endpoint():
    text = """
    use:
      extensions:
        - mock:
            extend: call
            when: $task.call == "http" and ($task.with.endpoint.uri | endswith("/mocked"))
            before: [stand_in: {set: '. + [$task.with.method]', then: exit}]
    do:
      - short: {call: http, with: {method: get, endpoint: "{none}/mocked"}}
      - long: {call: http, with: {method: put, endpoint: {uri: "{none}/mocked"}}}
    """
    assert run(text, []) == ["get", "put"]
