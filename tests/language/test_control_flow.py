import asyncio
import json

import pytest

from tests.workflows import ERRORS, fault, load, run


def test_a_switch_applies_its_output_before_it_jumps():
    text = """
    do:
      - choose:
          switch:
            - odd: {when: . % 2 == 1, then: last}
            - on: {when: . == 2, then: continue}
          output: {as: . * 10}
          then: end
      - next: {set: . + 1}
      - last: {set: . + 2}
    """
    assert [run(text, n) for n in (1, 2, 4)] == [12, 23, 40]


@pytest.mark.parametrize("items", ["null", "{}", '"ab"'])
def test_a_loop_needs_an_array(items):
    error = fault(f"do: [{{a: {{for: {{in: '{items}'}}, do: [{{b: {{set: .}}}}]}}}}]")
    assert (error.type, error.instance) == (ERRORS + "expression", "/do/0/a")


def test_an_inline_array_may_hold_expressions():
    text = "do: [{a: {for: {in: [1, '${ .n }', {k: 3}]}, do: [{b: {set: '{seen: (.seen + [$item])}'}}]}}]"
    assert run(text, {"n": 2}) == {"seen": [1, 2, {"k": 3}]}


@pytest.mark.parametrize(
    "failing", ["while: 'if $index == 1 then error else true end'", "output: {as: error}"]
)
def test_a_fault_after_inner_tasks_is_the_outer_tasks(failing):
    text = f"do: [{{a: {{for: {{in: [1, 2]}}, {failing}, do: [{{b: {{set: .}}}}]}}}}]"
    assert fault(text).instance == "/do/0/a"


def test_while_sees_the_loops_own_input():
    text = """
    do:
      - count:
          for: {in: '[range(9)]'}
          while: .n < $input.n + 3
          do:
            - up: {set: {n: '${ $input.n + 1 }'}}
    """
    assert run(text, {"n": 5}) == {"n": 8}


def test_the_first_fault_cancels_the_other_branches():
    statuses = {}
    text = """
    do:
      - both:
          fork:
            branches:
              - slow: {wait: PT1H}
              - bad: {raise: {error: {type: broken, status: 500}}}
              - late: {set: .}
    """
    assert fault(text, on_task=lambda task: statuses.update({task["name"]: task["status"]})).type == "broken"
    assert statuses == {"both": "faulted", "slow": "cancelled", "bad": "faulted"}


def test_a_race_that_nobody_completes():
    text = """
    do:
      - race:
          fork:
            compete: true
            branches:
              - one: {if: .fail, raise: {error: {type: first, status: 500}}}
              - two: {if: .fail, raise: {error: {type: second, status: 500}}}
    """
    assert run(text, {"fail": False}) == {"fail": False}
    assert fault(text, {"fail": True}).type == "first"


def test_end_leaves_functions_and_branches():
    text = """
    use:
      functions:
        stop: {set: '"stopped"', then: end}
    do:
      - guard:
          try:
            - both:
                fork:
                  branches:
                    - slow: {wait: PT1H}
                    - quick: {call: stop, output: {as: '"wrong"'}}
          catch: {}
      - after: {set: '"wrong"'}
    output: {as: '[.]'}
    """
    assert run(text) == ["stopped"]


@pytest.mark.parametrize(
    "endless",
    [
        "do: [{spin: {set: ., then: spin}}]",
        "fork: {branches: [{a: {do: [{spin: {set: ., then: spin}}]}}]}",
        "do: [{spin: {fork: {branches: [{a: {set: '1'}}]}, then: spin}}]",
        "try: [{no: {raise: {error: {type: x, status: 1}}}}], catch: {retry: {}}",
    ],
)
def test_a_timeout_stops_a_loop_that_never_waits(endless):
    error = fault(f"do: [{{limited: {{timeout: {{after: PT0.02S}}, {endless}}}}}]")
    assert (error.status, error.instance) == (408, "/do/0/limited")


def test_a_long_loop_lets_no_other_branch_in():
    text = """
    do:
      - both:
          fork:
            branches:
              - waits: {wait: PT0S, export: {as: '{last: "waits"}'}}
              - spins:
                  for: {in: '[range(50000)]'}
                  do: [{step: {set: .}}]
                  export: {as: '{last: "spins"}'}
          output: {as: $context.last}
    """
    assert run(text) == "waits"


def test_a_loop_that_never_waits_can_be_cancelled():
    module = load("do: [{spin: {set: ., then: spin}}]")
    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(module.run({}), 0.02))


def test_the_workflows_timeout():
    text = "use: {timeouts: {brief: {after: {milliseconds: 10}}}}\ntimeout: brief\ndo: [{a: {wait: P1D}}]"
    error = fault(text)
    assert (error.status, error.instance) == (408, "/timeout")


def test_a_computed_timeout_reads_the_transformed_input():
    text = "do: [{a: {input: {from: .limits}, timeout: {after: '${ .most }'}, wait: P1D}}]"
    assert fault(text, {"limits": {"most": "PT0.01S"}}).status == 408
    assert fault(text, {"limits": {"most": "soon"}}).type == ERRORS + "expression"


def test_endless_recursion_is_a_fault():
    error = fault("use: {functions: {again: {call: again}}}\ndo: [{a: {call: again}}]")
    assert (error.type, error.instance) == (ERRORS + "runtime", "/use/functions/again")


def document(tasks):
    header = {"dsl": "1.0.3", "namespace": "tests", "name": "large", "version": "1.0.0"}
    return json.dumps({"document": header, "do": tasks})


NESTS = {
    "do": lambda inner: {"if": "true", "do": inner, "output": {"as": ". + 1"}},
    "for": lambda inner: {"for": {"in": [1]}, "do": inner, "output": {"as": ". + 1"}},
    "try": lambda inner: {"try": inner, "catch": {}, "timeout": {"after": "PT1H"}, "output": {"as": ". + 1"}},
    "catch": lambda inner: {
        "try": [{"no": {"raise": {"error": {"type": "x", "status": 1}}}}],
        "catch": {"do": inner},
        "output": {"as": ". + 1"},
    },
    "fork": lambda inner: {"fork": {"branches": inner}, "output": {"as": ".[0] + 1"}},
}


@pytest.mark.parametrize("kind", NESTS)
@pytest.mark.parametrize(("then", "wanted"), [("continue", 150), ("end", 100)])
def test_fifty_levels(kind, then, wanted):
    tasks = [{"core": {"set": ". + 100", "then": then}}]
    for _ in range(50):
        tasks = [{"level": NESTS[kind](tasks)}]
    assert run(document(tasks), 0) == wanted


def test_a_switch_of_many_cases_that_fall_through():
    cases = [{f"c{n}": {"when": f". == {n}", "then": f"t{n}"}} for n in range(1200)]
    tasks = [{"pick": {"switch": cases}}, *({f"t{n}": {"set": ". + 10000"}} for n in range(1200))]
    assert run(document(tasks), 1197) == 31197


def test_a_ladder_of_loops():
    rung = {"when": ".back > 0", "then": None}
    tasks = [{"t0": {"set": "."}}]
    for n in range(1, 150):
        step = {
            "switch": [{"down": rung | {"then": f"t{n - 1}"}}],
            "output": {"as": "{back: (.back - 1), n: (.n + 1)}"},
        }
        tasks.append({f"t{n}": step})
    assert run(document(tasks), {"back": 3, "n": 0})["n"] == 152
