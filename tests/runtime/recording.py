"""Two small hosts that know only the seam: one makes up answers and records them, one replays a recording."""

import asyncio
import json
import random
from dataclasses import dataclass, field

from swfc_runtime import WorkflowError


@dataclass
class Recording:
    effects: list = field(default_factory=list)
    answers: list = field(default_factory=list)
    outcome: dict | None = None


def through_json(value):
    return json.loads(json.dumps(value, allow_nan=False))


class Session:
    refusal = None
    tracing = False
    delegated = ()

    def __init__(self):
        self.recording = Recording()

    def open(self, workflow, functions, secrets):
        return self

    def start(self, effect):
        self.recording.effects.append(through_json(effect))

    def cancel(self, key):
        self.recording.effects.append({"kind": "cancel", "key": key})

    async def close(self):
        pass


class Recorder(Session):
    """Time is virtual. A call takes a random time, and `reply(effect, chance)` gives its answer."""

    def __init__(self, seed, reply):
        super().__init__()
        self.chance = random.Random(seed)
        self.reply = reply
        self.now = 0
        self.pending = {}

    def start(self, effect):
        super().start(effect)
        timer = effect["kind"] in ("sleep", "timeout")
        answer = {"value": None} if timer else self.reply(effect, self.chance)
        self.pending[effect["key"]] = (
            self.now + (effect["args"]["seconds"] if timer else self.chance.random()),
            answer,
        )

    def cancel(self, key):
        super().cancel(key)
        del self.pending[key]

    async def next(self):
        key = min(self.pending, key=lambda key: self.pending[key][0])
        self.now, answer = self.pending.pop(key)
        return self.keep({"key": key, **answer})

    def ask(self, effect):
        super().start(effect)
        values = {"now": self.now, "random": self.chance.random()}
        return self.keep({"key": effect["key"], "value": values.get(effect["kind"], str(values["random"]))})[
            "value"
        ]

    async def checkpoint(self, number, timers):
        self.now += self.chance.random()
        for key in timers:
            if key in self.pending and self.pending[key][0] <= self.now:
                del self.pending[key]
                return self.keep({"key": key, "checkpoint": number})["key"]
        return None

    def keep(self, answer):
        self.recording.answers.append(through_json(answer))
        return answer


class Replayer(Session):
    def __init__(self, answers):
        super().__init__()
        self.left = list(answers)

    async def next(self):
        await asyncio.sleep(0)
        return self.left.pop(0)

    def ask(self, effect):
        self.start(effect)
        assert self.left[0]["key"] == effect["key"]
        return self.left.pop(0)["value"]

    async def checkpoint(self, number, timers):
        return self.left.pop(0)["key"] if self.left and self.left[0].get("checkpoint") == number else None


def run_on(session, module, input=None, **options):
    try:
        session.recording.outcome = {"output": asyncio.run(module.run(input or {}, host=session, **options))}
    except WorkflowError as error:
        session.recording.outcome = {"error": error.to_json()}
    return session.recording


def run_on_virtual_time(module, seed=0, reply=lambda effect, chance: {"value": None}, **options):
    return run_on(Recorder(seed, reply), module, **options)
