from itertools import pairwise

import pytest

from swfc_runtime import WorkflowError
from tests.v08.writing import run, scripted

WORK = "functions: [{name: work, type: custom, operation: 'rest:get:/work'}]"


def retrying(policy, action="retryRef: again", top=""):
    return f"""
    {WORK}
    {top}
    errors: [{{name: busy, code: 503}}]
    retries: [{{name: again, {policy}}}]
    states: [{{name: A, type: operation, actions: [{{functionRef: work, {action}}}], end: true}}]
    """


def times_of_tries(workflow, status=503, failures=1000):
    host, start = scripted(workflow)
    host.fail("work", status, times=failures)
    host.reply("work", {})
    try:
        start()
    except WorkflowError as error:
        assert error.status == status
    return [call.at for call in host.calls]


@pytest.mark.parametrize(
    ("policy", "times"),
    [
        ("maxAttempts: 0", [0]),
        ("maxAttempts: 1, delay: PT1S", [0]),
        ("maxAttempts: '3'", [0, 0, 0]),
        ("maxAttempts: 4, delay: PT10S, increment: PT2S", [0, 10, 22, 36]),
        ("maxAttempts: 4, delay: PT1S, multiplier: '2', increment: PT1S", [0, 1, 4, 11]),
        ("maxAttempts: 3, delay: PT9S, multiplier: 2, maxDelay: PT5S", [0, 5, 10]),
    ],
)
def test_delays(policy, times):
    assert times_of_tries(retrying(policy)) == times


@pytest.mark.parametrize("jitter", ["0.2", "PT2S"])
def test_jitter_goes_both_ways(jitter):
    times = times_of_tries(retrying(f"maxAttempts: 40, delay: PT10S, jitter: {jitter}"))
    delays = [later - earlier for earlier, later in pairwise(times)]
    assert 8 <= min(delays) < 10 < max(delays) <= 12


def test_only_defined_errors_are_retried_unless_retries_are_automatic():
    assert times_of_tries(retrying("maxAttempts: 3"), 500) == [0]
    assert times_of_tries(retrying("maxAttempts: 3", "name: it", "autoRetries: true"), 500, 4) == [
        0,
        1,
        3,
        7,
        15,
    ]
    assert times_of_tries(retrying("maxAttempts: 3", "nonRetryableErrors: [busy]", "autoRetries: true")) == [
        0
    ]


@pytest.mark.parametrize(
    ("code", "caught"),
    [
        ("KeyError", True),
        ("org.example.KeyError", True),
        ("no such", True),
        ("java.lang.Throwable", True),
        ("500", False),
        ("java.io.IOException", False),
    ],
)
def test_which_codes_match_an_exception(code, caught):
    def work():
        raise KeyError("no such sku")

    workflow = f"""
    {WORK}
    errors: [{{name: it, code: "{code}"}}, {{name: rest, code: java.lang.Exception}}]
    states:
      - {{name: A, type: operation, actions: [{{functionRef: work}}], end: true,
         onErrors: [{{errorRef: it, transition: B}}, {{errorRef: rest, end: true}}]}}
      - {{name: B, type: inject, data: {{caught: true}}, end: true}}
    """
    assert run(workflow, functions={"work": work}) == ({"caught": True} if caught else {})


def limited(limit, more=""):
    return f"""
    {more}
    timeouts: {{workflowExecTimeout: {limit}}}
    errors: [{{name: late, code: TimedOut}}]
    states:
      - {{name: A, type: inject, data: {{log: [a]}}, transition: B}}
      - {{name: B, type: sleep, duration: PT1H, onErrors: [{{errorRef: late, end: true}}], transition: C}}
      - {{name: C, type: inject, data: {{log: [c]}}, end: true}}
      - {{name: Last, type: inject, data: {{log: [last]}}, end: true}}
    """


@pytest.mark.parametrize(
    ("limit", "more", "log", "elapsed"),
    [
        ("{duration: PT1M, runBefore: Last}", "", ["a", "last"], 60),
        ("{duration: PT1M, runBefore: C}", "", ["a", "c"], 60),
        ("{duration: PT1M, runBefore: Last, interrupt: false}", "", ["a", "last"], 3600),
        ("{duration: PT2H, runBefore: Last}", "", ["a", "c"], 3600),
        ("{duration: PT2H, runBefore: Last}", "keepActive: true", ["a", "c", "last"], 7200),
        ("PT30D", "", ["a", "c"], 3600),
    ],
)
def test_the_time_limit_of_the_workflow(limit, more, log, elapsed):
    host, start = scripted(limited(limit, more))
    assert (start()["log"], host.elapsed) == (log, elapsed)


@pytest.mark.parametrize("limit", ["PT1M", "{duration: PT1M, interrupt: false}"])
def test_no_handler_sees_the_time_limit_of_the_workflow(limit):
    with pytest.raises(WorkflowError) as raised:
        scripted(limited(limit))[1]()
    assert (raised.value.status, raised.value.instance) == (408, "/timeouts/workflowExecTimeout")


def test_a_branch_that_times_out_fails_the_state_with_nothing_merged():
    host, start = scripted("""
    timeouts: {branchExecTimeout: PT1S}
    errors: [{name: late, code: TimedOut}]
    functions: [{name: mark, type: expression, operation: "{marked: true}"}]
    states:
      - name: A
        type: parallel
        branches:
          - {name: quick, actions: [{functionRef: mark}]}
          - {name: slow, timeouts: {branchExecTimeout: PT5S}, actions: [{functionRef: mark, sleep: {after: PT1H}}]}
        onErrors: [{errorRef: late, end: true}]
        end: true
    """)
    assert (start(), host.elapsed) == ({}, 5)


def test_every_pass_of_a_loop_is_undone_once_and_a_failed_state_is_not():
    workflow = """
    errors: [{name: any, code: java.lang.Exception}]
    functions:
      - {name: up, type: expression, operation: 'if .n == 3 then error("full") else {n: (.n + 1)} end'}
      - {name: down, type: expression, operation: "{undone: (.undone + 1)}"}
    states:
      - name: Up
        type: operation
        actions: [{functionRef: up}]
        compensatedBy: Down
        onErrors: [{errorRef: any, transition: {nextState: Done, compensate: true}}]
        transition: Up
      - {name: Down, type: operation, usedForCompensation: true, actions: [{functionRef: down}]}
      - {name: Done, type: inject, data: {}, end: {compensate: true}}
    """
    assert run(workflow) == {"n": 3, "undone": 3}


def test_a_fault_on_the_way_out_is_not_the_states_own():
    _, start = scripted("""
    errors: [{name: any, code: java.lang.Exception}]
    functions: [{name: fail, type: expression, operation: 'error("stuck")'}]
    states:
      - name: A
        type: switch
        dataConditions: [{condition: "true", end: {compensate: true}}]
        compensatedBy: B
        onErrors: [{errorRef: any, end: true}]
      - {name: B, type: operation, usedForCompensation: true, actions: [{functionRef: fail}]}
    """)
    with pytest.raises(WorkflowError, match="stuck"):
        start()
