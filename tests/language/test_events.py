import asyncio

import pytest

from swfc_runtime import MemoryHost, WorkflowWaiting
from tests.workflows import ERRORS, event, fault, load, run


def listening(to, rest=""):
    return f"do: [{{hear: {{listen: {{to: {to}}}, {rest}}}}}]"


EVENTS = [event("a", 1), event("b", 2), event("a", 3), event("stop", 4), event("halt", 5), event("a", 6)]


@pytest.mark.parametrize(
    ("to", "wanted"),
    [
        ("{one: {with: {type: b}}}", [2]),
        ("{one: {with: {type: 'st.p'}}}", [4]),
        ("{one: {with: {type: a, data: '${ . > 1 }'}}}", [3]),
        ("{one: {with: {data: '${ $input.n }'}}}", [5]),
        ("{any: []}", [1]),
        ("{any: [{with: {type: stop}}, {with: {type: b}}]}", [2]),
        ("{any: [{with: {type: b, data: '${ . > 2 }'}}, {with: {type: a, data: '${ . > 2 }'}}]}", [3]),
        ("{all: []}", []),
        ("{all: [{with: {type: stop}}, {with: {type: a}}, {with: {type: a}}]}", [1, 3, 4]),
        ("{any: [], until: 'length == 3'}", [1, 2, 3]),
        ("{any: [{with: {type: a}}], until: '${ .[-1] > 1 }'}", [1, 3]),
        ("{any: [], until: {one: {with: {type: stop}}}}", [1, 2, 3]),
        ("{any: [{with: {type: a}}], until: {any: [{with: {type: halt}}, {with: {type: b}}]}}", [1]),
        ("{any: [{with: {type: a}}], until: {all: [{with: {type: halt}}, {with: {type: b}}]}}", [1, 3]),
        ("{any: [], until: {any: []}}", []),
        ("{one: {with: {type: a}, correlate: {k: {from: .data, expect: '${ .n + 1 }'}}}}", [6]),
        ("{one: {with: {type: '.*'}, correlate: {k: {from: .type, expect: halt}}}}", [5]),
        ("{any: [{with: {type: '.*'}, correlate: {k: {from: .type}}}], until: 'length == 3'}", [1, 3, 6]),
    ],
)
def test_strategies(to, wanted):
    assert run(listening(to), {"n": 5}, events=EVENTS) == wanted


def test_an_object_matches_key_by_key():
    events = [
        event("a", {"n": 1, "kind": "x"}),
        event("a", {"n": 2, "kind": "y"}),
        event("a", {"n": 3, "kind": "y"}),
    ]
    to = "{one: {with: {data: {kind: y, n: '${ . > 2 }'}}}}"
    assert run(listening(to), events=events) == [{"n": 3, "kind": "y"}]


def test_exit_in_foreach_keeps_that_result_and_stops_listening():
    foreach = "foreach: {do: [{scale: {set: . * 10}}, {enough: {if: $index == 1, set: ., then: exit}}], output: {as: '[., $item]'}}"
    assert run(listening("{any: [], until: 'false'}", foreach), events=EVENTS) == [[10, 1], [20, 2]]


def test_the_earlier_event_wins_a_race_and_the_other_stays():
    text = """
    do:
      - race:
          fork:
            compete: true
            branches:
              - late: {listen: {to: {one: {with: {type: stop}}}}}
              - early: {listen: {to: {one: {with: {type: b}}}}}
      - rest:
          listen: {to: {one: {with: {type: stop}}}}
          output: {as: $input + .}
    """
    assert run(text, events=EVENTS) == [2, 4]


def test_two_branches_never_take_the_same_event():
    branch = "{listen: {to: {one: {with: {type: a}}}}}"
    assert run(
        f"do: [{{both: {{fork: {{branches: [{{x: {branch}}}, {{y: {branch}}}]}}}}}}]", events=EVENTS
    ) == [[1], [3]]


def test_a_run_that_can_only_wait_says_so():
    with pytest.raises(WorkflowWaiting):
        asyncio.run(load(listening("{any: []}")).run({}))


def test_runs_on_one_host_hear_each_other_and_the_outside():
    listener = load(listening("{any: [], until: 'length == 2'}"))
    speaker = load("do: [{say: {emit: {event: {with: {type: hello, data: '${ . }'}}}}}]")

    async def main():
        async with MemoryHost() as host:
            heard = asyncio.create_task(listener.run({}, host=host))
            await asyncio.sleep(0)
            await speaker.run("from a run", host=host)
            host.publish(event("hello", "from outside"))
            return await heard

    assert asyncio.run(main()) == ["from a run", "from outside"]


def test_emit_keeps_what_is_given():
    emitted = []
    text = (
        "do: [{say: {emit: {event: {with: {type: t, id: mine, source: '/shops/{n}', region: '${ .n }'}}}}}]"
    )
    output = run(text, {"n": 4}, on_emit=emitted.append)
    assert emitted == [output]
    assert output | {"time": 0} == {
        "specversion": "1.0",
        "id": "mine",
        "source": "/shops/4",
        "time": 0,
        "type": "t",
        "region": 4,
    }


def test_an_event_needs_a_type():
    assert fault("do: [{say: {emit: {event: {with: {type: '${ .none }'}}}}}]").type == ERRORS + "expression"
