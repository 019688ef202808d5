import asyncio
import json
from itertools import pairwise

import pytest

import swfc
from swfc_runtime import WorkflowError, WorkflowWaiting
from swfc_runtime.testing import ScriptedHost
from tests.cascade.applications import application, echo, submitted, task
from tests.workflows import ERRORS, event, fault, load, run

ORDER = {"n": 0, "no": False, "who": "Zoë", "lines": [{"sku": "a"}], "first name": "A", "nothing": None}


@pytest.mark.parametrize(
    ("written", "wanted"),
    [
        ("$.input.lines[0].sku", "a"),
        ("$input.who", "Zoë"),
        ("workflow.input.who", "Zoë"),
        ("$.input['first name']", "A"),
        ("$.context.site", "north"),
        ("$.input.lines[7].sku", None),
        ("$.input.who.length", None),
        ("$.input.lines.sku", None),
        ("{{ $.input.lines }}", [{"sku": "a"}]),
        ("{{workflow.input.n}}", 0),
        ("{{ $.input.n | default: 5 }}", 0),
        ("{{ $.input.no | default: true }}", False),
        ("{{ $.input.nothing | default: 'a }} b' }}", "a }} b"),
        ("{{ $.input.x | default: $.input.y | default: 1.5 }}", 1.5),
        ("{{ $.input.who }} has {{ $.input.lines }}, {{ $.input.no }}", 'Zoë has [{"sku":"a"}], false'),
        ({"deep": [{"er": "$.input.n"}, 1]}, {"deep": [{"er": 0}, 1]}),
        ("$5.00", "$5.00"),
        ("$", "$"),
        ("$stately", "$stately"),
        ("{{ '$.input' }}", "$.input"),
        ("", ""),
    ],
)
def test_parameters(written, wanted):
    text = application([task("A", "echo", parameters={"value": written}, resultPath="$.result")])
    output = run(text, ORDER, context={"site": "north"}, functions={"echo": echo})
    assert json.dumps(output) == json.dumps({"value": wanted})


def test_data_is_never_read_as_a_path():
    text = application([task("A", "echo", parameters={"v": "{{ $.input.v }}"}, resultPath="$.result")])
    assert run(text, {"v": "{{ $.context }}"}, functions={"echo": echo}) == {"v": "{{ $.context }}"}


def test_results_make_their_parents_and_leave_the_input_alone():
    states = [
        task("A", "same", parameters={"v": "$.input"}, result="$state.copy", next="B"),
        task("B", "same", parameters={"v": 2}, result_path="$.state.copy.list[1].n", next="C"),
        {"name": "C", "type": "Task", "action": "lost.result", "end": True},
    ]
    given, functions = {"a": 1}, {"same": lambda v: v, "lost_result": lambda: 3}
    assert run(application(states), given, functions=functions) == {
        "state": {"copy": {"a": 1, "list": [None, {"n": 2}]}}
    }
    assert given == {"a": 1}


def test_a_null_result_is_the_output():
    assert run(application([task("A", "a", resultPath="$.result")]), functions={"a": lambda: None}) is None


def test_writing_below_a_number_names_the_path():
    states = [task("A", "one", resultPath="$.a", next="B"), task("B", "one", resultPath="$.a.b")]
    assert (
        fault(application(states), functions={"one": lambda: 1}).detail
        == "Cannot write $.a.b, since $.a is 1"
    )


def test_an_unbound_activity_refuses_the_run_before_its_first_state():
    calls = []
    error = fault(
        application([task("A", "a", next="B"), task("B", "b")]), functions={"a": lambda: calls.append(1)}
    )
    assert (error.type, calls) == (ERRORS + "configuration", [])
    assert "'b'" in error.detail


def choosing(rule):
    choice = {"name": "Choose", "type": "Choice", "choices": [{**rule, "next": "Yes"}, {"default": "No"}]}
    ends = (
        task(name, "echo", parameters={"is": name == "Yes"}, resultPath="$.result") for name in ("Yes", "No")
    )
    return application([choice, *ends])


A, B = {"variable": "$.input.a"}, "$.input.b"
NOON = "2030-01-01T12:00:00Z"


@pytest.mark.parametrize(
    ("rule", "given", "wanted"),
    [
        ({**A, "numericEquals": 1}, {"a": 1.0}, True),
        ({**A, "numericEquals": 1}, {"a": True}, False),
        ({**A, "numericEquals": 1}, {"a": "1"}, False),
        ({**A, "numericEquals": B}, {"a": "x", "b": "x"}, False),
        ({**A, "stringEquals": B}, {}, False),
        ({**A, "stringEquals": B}, {"a": "x", "b": "x"}, True),
        ({**A, "stringEquals": "x{{ $.input.b }}"}, {"a": "x1", "b": 1}, True),
        ({**A, "booleanEquals": False}, {"a": 0}, False),
        ({**A, "booleanEquals": False}, {}, False),
        ({**A, "numeric_less_than": 2}, {"a": 2}, False),
        ({**A, "numericLessThanEquals": B}, {"a": 2, "b": 2}, True),
        ({**A, "numericGreaterThanEquals": 2.5}, {"a": 2}, False),
        ({"variable": "{{ $.input.a | default: 9 }}", "numericGreaterThan": 2}, {}, True),
        ({**A, "stringLessThan": "b"}, {"a": "a"}, True),
        ({**A, "timestampEquals": NOON}, {"a": "2030-01-01T13:00:00+01:00"}, True),
        ({**A, "timestampEquals": NOON}, {"a": "noon"}, False),
        ({**A, "timestampLessThan": NOON}, {"a": "2030-01-01T13:00:00+02:00"}, True),
        ({**A, "timestampGreaterThan": B}, {"a": NOON, "b": "2030-01-01"}, True),
        ({**A, "isPresent": True}, {"a": None}, True),
        ({**A, "isPresent": False}, {}, True),
        ({"and": [{**A, "isPresent": True}, {**A, "numericLessThan": 1}]}, {}, False),
        ({"or": [{**A, "numericEquals": 1}, {"not": {**A, "numericLessThan": 5}}]}, {"a": 5}, True),
    ],
)
def test_choice(rule, given, wanted):
    assert run(choosing(rule), given, functions={"echo": echo}) == {"is": wanted}


@pytest.mark.parametrize(
    ("rule", "given", "detail"),
    [
        ({**A, "numericLessThan": 1}, {"a": "0"}, '$.input.a must be a number, but it is "0"'),
        ({**A, "numericLessThan": 1}, {"a": False}, "$.input.a must be a number, but it is false"),
        ({**A, "numericLessThan": B}, {"a": 1}, "$.input.b must be a number, but it is missing"),
        ({**A, "stringLessThan": "a"}, {"a": None}, "$.input.a must be text, but it is null"),
        ({**A, "timestampLessThan": NOON}, {"a": "soon"}, "$.input.a must be a timestamp"),
    ],
)
def test_ordering_what_is_not_of_the_type_is_a_fault(rule, given, detail):
    error = fault(choosing(rule), given, functions={"echo": echo})
    assert (error.type, error.instance) == (ERRORS + "expression", "/workflows/0/states/0")
    assert error.detail.startswith(detail)


@pytest.mark.parametrize("optimise", [True, False])
def test_a_loop_and_a_choice_with_no_default(optimise):
    text = application("""
    - {name: Add, type: Task, action: add, parameters: {n: "{{ $.n | default: 0 }}"}, resultPath: $.n, next: More}
    - name: More
      type: Choice
      choices:
        - {variable: $.n, numericLessThan: 3, next: Add}
        - {variable: $.n, numericEquals: $.input.last, next: Done}
    - {name: Done, type: Task, end: true}
    """)
    options = {"functions": {"add": lambda n: n + 1}, "optimise": optimise}
    assert run(text, {"last": 3}, **options) == {"state": {}, "n": 3}
    assert fault(text, {"last": 4}, **options).title == "No choice matches"


def waits_of(failures, **fields):
    """The waits between the calls of an activity that fails that often, and whether the run completed."""
    host, times = ScriptedHost(), []

    async def flaky():
        times.append(host.elapsed)
        if len(times) <= failures:
            raise ConnectionError("down")

    try:
        host.run(load(application([task("A", "flaky", **fields)])), {}, functions={"flaky": flaky})
        outcome = "completed"
    except WorkflowError as error:
        outcome = error.title
    return [round(b - a, 3) for a, b in pairwise(times)], outcome


BACKOFF = {"initial_interval": "500ms", "multiplier": 3, "max_interval": "4s"}


@pytest.mark.parametrize(
    ("fields", "waits", "outcome"),
    [
        ({}, [1, 2, 4, 8, 16, 32, 64, 100, 100], "completed"),
        ({"timeout": "10s"}, [1, 2, 4], "Timeout error"),
        ({"retry": {"maxAttempts": 3}}, [1, 2, 4], "ConnectionError"),
        ({"retry": {"maxAttempts": 0}}, [], "ConnectionError"),
        ({"retries": {"max_attempts": 4, "backoff": BACKOFF}}, [0.5, 1.5, 4, 4], "ConnectionError"),
        (
            {"retry": {"maxAttempts": 2, "initialInterval": "1h30m", "backoffMultiplier": 1}},
            [5400] * 2,
            "ConnectionError",
        ),
        ({"catch": [{"error": "KeyError", "next": "A"}]}, [], "ConnectionError"),
    ],
)
def test_retries(fields, waits, outcome, caplog):
    assert waits_of(9, **fields) == (waits, outcome)
    assert caplog.text.count("ConnectionError: down") >= len(waits)


class Declined(WorkflowError):
    pass


@pytest.mark.parametrize(
    ("error", "caught_by", "title", "calls"),
    [
        (KeyError("k"), "Key", "KeyError", 2),
        (ValueError("v"), "Rest", "ValueError", 2),
        (Declined(ERRORS + "runtime"), "Declined", "Declined", 1),
        (WorkflowError("urn:shop:gone", title="Gone"), "Rest", "Gone", 1),
    ],
)
def test_catch_goes_by_class_and_a_workflow_error_is_final(error, caught_by, title, calls):
    made = []

    def fail():
        made.append(1)
        raise error

    catchers = [
        {"error": "KeyError", "next": "Key"},
        {"error": "Declined", "next": "Declined"},
        {"next": "Rest"},
    ]
    catch = [{**catcher, "resultPath": "$.error"} for catcher in catchers]
    states = [task("A", "fail", retry={"maxAttempts": 1, "initialInterval": "1ms"}, catch=catch)]
    for name in ("Key", "Declined", "Rest"):
        states.append(
            task(name, "echo", parameters={"by": name, "title": "$.error.title"}, resultPath="$.result")
        )
    assert run(application(states), functions={"fail": fail, "echo": echo}) == {
        "by": caught_by,
        "title": title,
    }
    assert len(made) == calls


def branch(name, activity, **fields):
    return {key: value for key, value in task(name, activity, **fields).items() if key != "end"}


def test_branches_see_the_document_as_it_was_and_write_in_their_order():
    second_is_done = asyncio.Event()

    async def first():
        await second_is_done.wait()
        return "first"

    async def second(seen):
        second_is_done.set()
        return ["second", seen]

    inner = [{"name": "Pause", "type": "Wait", "durationInSeconds": 0}, {"name": "Form", "type": "HumanTask"}]
    branches = [
        branch("First", "first", resultPath="$.both"),
        branch("Second", "second", parameters={"seen": "$.both"}, resultPath="$.both"),
        {"name": "Inner", "type": "Parallel", "branches": inner},
        {"name": "Nothing", "type": "Task"},
    ]
    text = application([{"name": "All", "type": "Parallel", "branches": branches, "end": True}])
    output = run(text, functions={"first": first, "second": second}, events=[submitted("Form", {"a": 1})])
    assert output == {"state": {"a": 1}, "both": ["second", None]}


def test_a_failing_branch_cancels_the_rest_and_nothing_is_written():
    branches = [
        branch("Quick", "echo", resultPath="$.quick"),
        {"name": "Slow", "type": "Wait", "durationInSeconds": 3600},
        branch("Bad", "bad", retry={"maxAttempts": 1}),
    ]
    parallel = {
        "name": "All",
        "type": "Parallel",
        "branches": branches,
        "catch": [{"next": "Out"}],
        "end": True,
    }
    module, host = load(application([parallel, {"name": "Out", "type": "Task", "end": True}])), ScriptedHost()
    assert host.run(module, {}, functions={"echo": echo, "bad": lambda: 1 / 0}) == {"state": {}}
    assert host.elapsed == 1


def test_wait():
    text = application("""
    - {name: A, type: Wait, durationInSeconds: 0.25, next: B}
    - {name: B, type: Wait, duration_in_seconds: $.input.seconds, end: true}
    """)
    (host := ScriptedHost()).run(load(text), {"seconds": 86400})
    assert host.elapsed == 86400.25
    with pytest.raises(WorkflowError, match=r"\$\.input\.seconds must be a number of seconds"):
        ScriptedHost().run(load(text), {"seconds": -1})


def test_the_timeout_of_a_workflow_is_not_caught_by_a_state():
    text = application(
        "- {name: A, type: Receive, eventType: never, catch: [{next: A}], end: true}", timeout="24h"
    )
    with pytest.raises(WorkflowError) as raised:
        (host := ScriptedHost()).run(load(text), {})
    assert (raised.value.status, host.elapsed) == (408, 86400)


def test_receive_takes_each_event_of_exactly_its_type_once():
    text = application("""
    - {name: A, type: Receive, eventType: order.paid, next: B}
    - {name: B, type: Receive, eventType: order.paid, resultPath: $.second, next: C}
    - {name: C, type: Receive, eventType: ping, end: true}
    """)
    events = [
        event("ping"),
        event("order-paid", {"n": 0}),
        event("order.paid", {"n": 1}),
        event("order.paid", 2),
    ]
    assert run(text, events=events) == {"state": {"n": 1}, "second": 2}


def test_a_form_from_a_file_turns_away_what_breaks_it(tmp_path, caplog):
    (tmp_path / "form.yaml").write_text("required: [days]\nproperties: {days: {$ref: days.json}}")
    (tmp_path / "days.json").write_text('{"type": "integer"}')
    text = application(
        "- {name: Ask, type: HumanTask, ui: {schema: 'urn:cascade:schema:days:v1'}, end: true}",
        ui=[{"name": "days", "file": "form.yaml"}],
    )
    wrong = [submitted("Ask", {"days": "many"}), submitted("Ask", 3), submitted("Other", {"days": 1})]
    with pytest.raises(WorkflowWaiting):
        run(text, folder=tmp_path, events=wrong)
    assert "\"many\" is not of type 'integer'" in caplog.text
    assert run(text, folder=tmp_path, events=[*wrong, submitted("Ask", {"days": 2})]) == {
        "state": {"days": 2}
    }


def test_an_agent_gets_the_parameters_and_is_retried():
    text = application(
        "- {name: Ask, type: Task, resource: 'urn:cascade:agent:clerk', parameters: {q: $.input}, result: $.result, end: true}",
        agents=[{"name": "clerk", "url": "http://127.0.0.1:9/clerk"}],
    )
    host = ScriptedHost()
    host.fail("Ask", type="runtime", title="Busy")
    host.reply("Ask", "yes")
    assert host.run(load(text), "open?") == "yes"
    assert [call.args for call in host.calls] == [
        {"agent": "http://127.0.0.1:9/clerk", "input": {"q": "open?"}}
    ] * 2


def test_each_workflow_is_a_module_with_only_its_own_needs(tmp_path):
    workflows = [
        {"name": name, "start": "A", "states": [task("A", name.lower(), resultPath="$.result")]}
        for name in ("PlaceOrder", "refund")
    ]
    (path := tmp_path / "shop.json").write_text(json.dumps({"workflows": workflows}))
    assert list(swfc.compile_file(path).modules) == ["place_order", "refund"]
    assert asyncio.run(swfc.load(path, workflow="refund").run({}, functions={"refund": lambda: 5})) == 5
