import json

import pytest

from swfc_runtime import WorkflowError
from tests.mock_server import Reply, mock_server
from tests.v08.writing import fault, problems, run, scripted, source
from tests.workflows import diagnostics

LAST = "{name: Last, type: inject, data: {late: true}, end: true}"
EVENTS = "events: [{name: e, type: e}]"
SAME = "functions: [{name: f, type: expression, operation: .}]"


def acting(action):
    return f"states: [{{name: A, type: operation, actions: [{action}], end: true}}]"


def test_the_time_limit_of_a_sub_flow_is_not_its_parents(tmp_path):
    (tmp_path / "child.yaml").write_text(
        "id: child\ntimeouts: {workflowExecTimeout: PT1M}\n"
        "states: [{name: Z, type: sleep, duration: PT1H, end: true}]"
    )
    text = f"""
    timeouts: {{workflowExecTimeout: {{duration: %s, runBefore: Last}}}}
    states: [{{name: A, type: operation, actions: [{{subFlowRef: child}}], end: true}}, {LAST}]
    """
    assert scripted(text % "PT30S", tmp_path)[1]() == {"late": True}
    with pytest.raises(WorkflowError) as raised:
        scripted(text % "PT2M", tmp_path)[1]()
    assert raised.value.status == 408


@pytest.mark.parametrize(("duration", "output"), [("PT1H", {"late": True}), ("PT1S", {})])
def test_a_limit_that_does_not_interrupt_is_checked_after_the_last_state(duration, output):
    _, start = scripted(f"""
    timeouts: {{workflowExecTimeout: {{duration: PT1M, interrupt: false, runBefore: Last}}}}
    states: [{{name: A, type: sleep, duration: {duration}, end: true}}, {LAST}]
    """)
    assert start() == output


@pytest.mark.parametrize(("limit", "value"), [("'${ .t }'", "x"), ("PT1S", "'${ .t + 1 }'")])
def test_a_failing_expression_is_not_the_end_of_an_event_timeout(limit, value):
    text = f"""
    events: [{{name: e, type: e, correlation: [{{contextAttributeName: k, contextAttributeValue: {value}}}]}}]
    states:
      - {{name: A, type: inject, data: {{}}, transition: B}}
      - {{name: B, type: event, onEvents: [{{eventRefs: [e]}}], timeouts: {{eventTimeout: {limit}}}, end: true}}
    """
    with pytest.raises(WorkflowError) as raised:
        scripted(text)[1]({"t": "soon"})
    assert raised.value.type.endswith("/expression")
    assert scripted(text)[1]({"t": "PT1S" if value == "x" else 1}).keys() == {"t"}


def test_an_error_message_needs_no_marks():
    text = "states: [{name: A, type: inject, data: {}, metadata: {errorMessage: '%s'}, end: true}]"
    odd = text % 'if .n % 2 != 0 then "odd" else null end'
    assert run(odd, {"n": 2}) == {"n": 2}
    assert fault(odd, {"n": 3}).detail == "odd"
    assert [fault(text % each).detail for each in ("not in stock", "error")] == ["not in stock", "error"]


@pytest.mark.parametrize(
    "written", ["$.a and $.b", "{{ $.a and $.b }}", "{{ $.a }} and {{$.b}}", "${$.a} and ${ $.b }"]
)
def test_marks_are_no_part_of_joined_paths(written):
    call = f"{{functionRef: {{refName: f, arguments: {{text: {json.dumps(written)}}}}}}}"
    text = (
        f"expressionLang: jsonpath\nfunctions: [{{name: f, type: expression, operation: $}}]\n{acting(call)}"
    )
    assert run(text, {"a": "A", "b": "B"})["text"] == "A and B"


@pytest.mark.parametrize(
    ("test", "holds"), [("$.l[?(@ == false)]", True), ("$.l[?(@ == 1)]", False), ("$.none", False)]
)
def test_a_jsonpath_condition_holds_if_it_finds_anything(test, holds):
    text = f"""
    expressionLang: jsonpath
    states:
      - {{name: A, type: switch, dataConditions: [{{condition: "{test}", transition: Last}}], defaultCondition: {{end: true}}}}
      - {LAST}
    """
    assert ("late" in run(text, {"l": [False], "none": []})) == holds


@pytest.mark.parametrize(("data", "way"), [({"a": 1, "b": 1}, "x"), ({"b": 1}, "y"), ({}, "x")])
def test_a_condition_that_goes_the_way_of_the_default_still_comes_first(data, way):
    text = """
    states:
      - name: A
        type: switch
        dataConditions: [{condition: .a, transition: X}, {condition: .b, transition: Y}]
        defaultCondition: {transition: X}
      - {name: X, type: inject, data: {way: x}, end: true}
      - {name: Y, type: inject, data: {way: y}, end: true}
    """
    assert run(text, data)["way"] == way


def test_an_iteration_parameter_may_be_written_as_a_path():
    text = """
    functions: [{name: f, type: expression, operation: .tx + $tx}]
    states:
      - {name: A, type: foreach, inputCollection: .l, iterationParam: "${ .tx }", outputCollection: .out,
         actions: [{functionRef: f}], end: true}
    """
    assert run(text, {"l": [1, 2]})["out"] == [2, 4]


@pytest.mark.parametrize("kind", ["application/json", "application/octet-stream"])
def test_a_reply_that_is_not_json_is_text(kind):
    with mock_server() as server:
        server.on("GET", "/", Reply(body=b"all well", headers={"content-type": kind}))
        function = f"functions: [{{name: f, type: custom, operation: 'rest:get:{server.url}/'}}]"
        assert run(f"{function}\n{acting('{functionRef: f}')}") == {"response": "all well"}


def test_the_arguments_of_an_rpc_are_checked_against_its_proto(tmp_path):
    (tmp_path / "a.proto").write_text(
        'syntax = "proto3"; message M { int32 count = 1; } service S { rpc Go (M) returns (M); }'
    )

    def found(arguments):
        call = acting(f"{{functionRef: {{refName: f, arguments: {arguments}}}}}")
        return problems(f"functions: [{{name: f, type: rpc, operation: 'a.proto#S#Go'}}]\n{call}", tmp_path)

    assert found("{cuont: 1}") == [("unknown-parameter", 3)]
    assert found("{count: many}") == [("invalid-value", 3)]
    assert found("{count: .n}") == found("'${ . }'") == []


@pytest.mark.parametrize(
    ("text", "key"),
    [
        (
            f"{SAME}\n" + acting("{functionRef: f, actionDataFilter: {useResults: false, results: .a}}"),
            "results",
        ),
        (acting("{subFlowRef: {workflowId: example, onParentComplete: continue}}"), "onParentComplete"),
        (
            f"{EVENTS}\n" + acting("{eventRef: {triggerEventRef: e, resultEventRef: e, invoke: async}}"),
            "resultEventRef",
        ),
        (
            "events: [{name: e, type: e, dataOnly: false}]\n" + acting("{eventRef: {triggerEventRef: e}}"),
            "dataOnly",
        ),
        (
            f"{EVENTS}\nstates: [{{name: A, type: event, end: true, "
            "onEvents: [{eventRefs: [e], eventDataFilter: {useData: false, toStateData: .a}}]}]",
            "toStateData",
        ),
        (
            f"{EVENTS}\nstates: [{{name: A, type: event, end: true, "
            "onEvents: [{eventRefs: [e]}], timeouts: {eventTimeout: PT1S}}]",
            "eventTimeout",
        ),
        (
            "states: [{name: A, type: switch, timeouts: {eventTimeout: PT1S}, "
            "dataConditions: [{condition: .a, end: true}]}]",
            "eventTimeout",
        ),
    ],
)
def test_a_key_that_is_ignored_draws_a_warning(text, key):
    (found,) = diagnostics(source(text))
    assert found.code == "no-effect"
    assert found.message.startswith(f"`{key}`")


@pytest.mark.parametrize(
    ("text", "found"),
    [
        (
            "states:\n- name: A\n  type: inject\n  data: {}\n  end: true\n  transition: A",
            ("conflicting-keys", 7),
        ),
        (f"timeouts: {{eventTimeout: soon}}\nstates: [{LAST}]", ("invalid-duration", 2)),
        (
            f"{SAME}\n" + acting("{functionRef: {refName: f, arguments: 'Dear ${ .name }'}}"),
            ("not-evaluated", 3),
        ),
        (
            "timeouts: {workflowExecTimeout: {duration: PT1S, runBefore: U}}\n"
            "states: [{name: A, type: inject, data: {}, compensatedBy: U, end: true},"
            " {name: U, type: inject, data: {}, usedForCompensation: true}]",
            ("compensation", 2),
        ),
    ],
)
def test_a_mistake_is_reported_once_on_its_line(text, found):
    assert problems(text) == [found]


def test_one_error_names_the_state_and_all_that_it_lacks():
    (found,) = diagnostics(source("states: [{name: A, type: foreach, end: true}]"))
    assert found.message == "the state `A` needs `inputCollection` and `actions`"
