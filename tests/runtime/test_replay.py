"""The rules of the seam: a run is a function of its answers, and they are plain data."""

import json

import pytest

from tests.runtime.recording import Replayer, run_on, run_on_virtual_time
from tests.workflows import load

WORKFLOW = """
use:
  functions:
    fetch:
      try:
        - get: {call: http, with: {method: get, endpoint: 'http://stock.test/{name}'}}
      catch:
        retry: {delay: PT0.1S, jitter: {from: PT0S, to: PT1S}, limit: {attempt: {count: 2}}}
        do: [{giveUp: {set: $error.status}}]
      export: {as: '$context + {order: ($context.order + [$input.name])}'}
do:
  - rounds:
      for: {in: [1, 2]}
      do:
        - gather:
            fork:
              branches:
                - left: {call: fetch, with: {name: left}}
                - right: {call: fetch, with: {name: right}}
                - race:
                    fork:
                      compete: true
                      branches:
                        - near: {call: fetch, with: {name: near}}
                        - far: {call: fetch, with: {name: far}}
                - hear: {listen: {to: {any: []}}}
                - tell: {emit: {event: {with: {type: round, data: '${ [now, $workflow.id] }'}}}}
  - bounded:
      try:
        - spin:
            timeout: {after: PT3S}
            do:
              - count: {set: ., export: {as: '$context + {n: ($context.n + 1)}'}, then: count}
      catch: {}
output: {as: '[., $context]'}
"""


def reply(effect, chance):
    if effect["kind"] == "receive":
        return {"value": {"position": 0, "event": {"type": "news", "data": chance.random()}}}
    if effect["kind"] == "http" and chance.random() < 0.4:
        return {"error": {"kind": "communication", "status": 503, "title": "Busy"}}
    return {"value": chance.random()}


@pytest.fixture(scope="module")
def recordings():
    module = load(WORKFLOW)
    return [run_on_virtual_time(module, seed, reply) for seed in range(25)]


def test_the_recordings_differ(recordings):
    contexts = [recording.outcome["output"][1] for recording in recordings]
    assert len({tuple(context["order"]) for context in contexts}) > 10
    assert len({context["n"] for context in contexts}) > 2


@pytest.mark.parametrize("optimise", [True, False])
def test_each_replays_to_the_same_effects_and_result(recordings, optimise):
    module = load(WORKFLOW, optimise=optimise)
    for recording in recordings:
        replayer = Replayer(json.loads(json.dumps(recording.answers)))
        replayed = run_on(replayer, module)
        assert (replayed.outcome, replayed.effects) == (recording.outcome, recording.effects)
        assert not replayer.left


def test_a_key_names_one_effect_whatever_the_order(recordings):
    requests = {}
    for recording in recordings:
        keys = [effect["key"] for effect in recording.effects if effect["kind"] != "cancel"]
        assert len(set(keys)) == len(keys)
        for effect in recording.effects:
            if effect["kind"] == "http":
                assert requests.setdefault(effect["key"], effect["args"]) == effect["args"]
    second_round = "/do/0/rounds/do/0/gather:fork#1.0/do/0/rounds/do/0/gather/fork/branches/0/left:call#0"
    assert requests[f"{second_round}/use/functions/fetch/try/0/get:http#1"]["uri"] == "http://stock.test/left"


def test_branches_are_cancelled_in_their_order():
    branches = ", ".join(f"{{b{n}: {{wait: PT{9 - n}S}}}}" for n in range(4))
    recording = run_on_virtual_time(
        load(f"do: [{{race: {{fork: {{compete: true, branches: [{branches}]}}}}}}]")
    )
    started = [effect["key"] for effect in recording.effects if effect["kind"] == "sleep"]
    assert [effect["key"] for effect in recording.effects if effect["kind"] == "cancel"] == started[:3]
