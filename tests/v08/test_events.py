import pytest

from swfc_runtime import WorkflowError, WorkflowWaiting
from tests.v08.writing import scripted

EVENTS = """events:
      - {name: paid, type: order.paid, correlation: [{contextAttributeName: orderId}]}
      - {name: sent, type: order.sent, correlation: [{contextAttributeName: ORDERID}, {contextAttributeName: zone, contextAttributeValue: "7"}]}"""


def waiting(state, first="{name: First, type: inject, data: {}, transition: A}"):
    return scripted(f"""
    {EVENTS}
    errors: [{{name: late, code: TimedOut}}]
    states: [{first and first + ", "}{{name: A, {state}}}, {{name: Late, type: inject, data: {{late: true}}, end: true}}]
    """)


BOTH = "type: event, exclusive: false, onEvents: [{eventRefs: [paid, sent]}], end: true"


def test_a_type_is_no_pattern_and_attributes_must_agree():
    host, start = waiting(BOTH)
    host.send("order-paid", {"wrong": 1}, orderid="o1")
    host.send("order.paid", {"paid": 1}, orderid="o2")
    host.send("order.sent", {"wrong": 2}, orderid="o1", zone=7)
    host.send("order.sent", {"wrong": 3}, orderid="o2", zone=8)
    host.send("order.sent", {"sent": 1}, orderid="o2", zone=7)
    assert start() == {"paid": 1, "sent": 1}


def test_nothing_is_merged_when_the_wait_expires():
    host, start = waiting(BOTH + ", timeouts: {eventTimeout: PT1M}")
    host.send("order.paid", {"paid": 1}, orderid="o1")
    assert (start(), host.elapsed) == ({}, 60)


def test_a_handler_takes_the_expiry():
    _, start = waiting(
        BOTH + ", timeouts: {eventTimeout: PT1M}, onErrors: [{errorRef: late, transition: Late}]"
    )
    assert start() == {"late": True}


def test_at_the_start_the_time_counts_from_the_first_event():
    host, start = waiting(BOTH + ", timeouts: {eventTimeout: PT1M}", first="")
    host.send("order.paid", {}, orderid="o1", after="PT1H")
    with pytest.raises(WorkflowError) as raised:
        start()
    assert (raised.value.status, host.elapsed) == (408, 3660)


def test_an_exclusive_start_has_no_time_limit():
    _, start = waiting(
        "type: event, onEvents: [{eventRefs: [paid]}], timeouts: {eventTimeout: PT1M}, end: true", first=""
    )
    with pytest.raises(WorkflowWaiting):
        start()


def test_a_switch_takes_the_event_that_came_first():
    host, start = waiting(
        "type: switch, eventConditions: [{eventRef: paid, transition: Late}, {eventRef: sent, eventDataFilter: {toStateData: .sent}, end: true}]"
    )
    host.send("order.sent", 4, orderid="o1", zone="7")
    host.send("order.paid", {}, orderid="o1")
    assert start() == {"sent": 4}


def test_an_action_asks_by_event():
    action = "{eventRef: {triggerEventRef: paid, resultEventRef: sent, resultEventTimeout: PT1M}}"
    host, start = waiting(f"type: operation, actions: [{action}], end: true")
    host.send("order.sent", {"tracking": "t"}, orderid="o1", zone="7", after=30)
    assert start({"n": 1}) == {"n": 1, "tracking": "t"}
    assert [(each["type"], each["source"], each["data"]) for each in host.emitted] == [
        ("order.paid", "example", {"n": 1})
    ]
    with pytest.raises(WorkflowError) as raised:
        waiting(f"type: operation, actions: [{action}], end: true")[1]()
    assert raised.value.status == 408
