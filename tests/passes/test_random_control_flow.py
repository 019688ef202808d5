"""Generated workflows full of jumps give the same result as a direct reading of the rules."""

import asyncio
import json
import random

import pytest

from swfc_runtime import MemoryHost, WorkflowError
from tests.workflows import load

STEPS = 60
DOCUMENT = {"dsl": "1.0.3", "namespace": "tests", "name": "random", "version": "1.0.0"}


class Generator:
    """Every step appends its name to `$context.log`, and conditions depend on the length of that log."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.count = 0
        self.nesting = self.random.choice([0, 0.15, 0.35])
        self.jumping = self.random.choice([0.15, 0.3, 0.6])

    def tasks(self, depth):
        names = [self.name() for _ in range(self.random.randint(1, 4 if depth else 12))]
        return [{name: self.task(name, names, depth)} for name in names]

    def name(self):
        self.count += 1
        return f"t{self.count}"

    def condition(self):
        modulus = self.random.randint(2, 4)
        return f"($context.log | length) % {modulus} == {self.random.randrange(modulus)}"

    def directive(self, names):
        return self.random.choice([*names, *names, "continue", "exit", "exit", "end"])

    def task(self, name, siblings, depth):
        chance = self.random.random
        if depth < 4 and chance() < self.nesting:
            task = self.compound(siblings, depth + 1)
        elif chance() < 0.35:
            cases = [
                {"when": self.condition(), "then": self.directive(siblings)}
                for _ in range(self.random.randint(1, 3))
            ]
            cases += [{"then": self.directive(siblings)}] * (chance() < 0.4)
            task = {"switch": [{f"c{n}": case} for n, case in enumerate(cases)]}
        elif depth and chance() < 0.15:
            task = {"raise": {"error": {"type": name, "status": self.random.choice([400, 500])}}}
        else:
            task = {"set": f'"{name}"'}
        if "set" in task or chance() < 0.3:
            task["export"] = {"as": f'{{log: ($context.log + ["{name}"])}}'}
        if chance() < 0.25:
            task["if"] = self.condition()
        if chance() < 0.1:
            task["timeout"] = {"after": "PT1H"}
        if chance() < self.jumping:
            task["then"] = self.directive(siblings)
        return task

    def compound(self, siblings, depth):
        match self.random.choice(["do", "for", "try", "try", "fork"]):
            case "do":
                return {"do": self.tasks(depth)}
            case "for":
                loop = {"for": {"in": [1, 2, 3]}, "do": self.tasks(depth)}
                return loop | ({"while": self.condition()} if self.random.random() < 0.2 else {})
            case "fork":
                names = [self.name(), self.name()]
                return {"fork": {"branches": [{name: self.task(name, [], depth)} for name in names]}}
        optional = {
            "errors": {"with": {"status": 400}},
            "do": self.tasks(depth),
            "then": self.directive(siblings),
        }
        catch = {key: value for key, value in optional.items() if self.random.random() < 0.5}
        return {"try": self.tasks(depth), "catch": catch}


class Ended(Exception):
    pass


class Raised(Exception):
    pass


class TooLong(Exception):
    pass


class Reference:
    def __init__(self):
        self.log = []
        self.started = []

    def holds(self, condition):
        _, modulus, _, rest = condition.rsplit(" ", 3)
        return len(self.log) % int(modulus) == int(rest)

    def tasks(self, tasks, data):
        """The output, and whether the list was left by `exit`."""
        names = [next(iter(task)) for task in tasks]
        index = 0
        while index < len(tasks):
            data, then = self.task(names[index], tasks[index][names[index]], data)
            if then == "exit":
                return data, True
            index = index + 1 if then == "continue" else names.index(then)
        return data, False

    def task(self, name, task, data):
        self.started.append(name)
        if len(self.started) > STEPS:
            raise TooLong
        if "if" in task and not self.holds(task["if"]):
            return data, "continue"
        data, then = self.body(name, task, data)
        self.log += [name] * ("export" in task)
        then = then or task.get("then", "continue")
        if then == "end":
            raise Ended(data)
        return data, then

    def body(self, name, task, data):
        if "set" in task:
            return name, None
        if "raise" in task:
            raise Raised(name, task["raise"]["error"]["status"])
        if "switch" in task:
            cases = [case for entry in task["switch"] for case in entry.values()]
            return data, next((c["then"] for c in cases if "when" not in c or self.holds(c["when"])), None)
        if "fork" in task:
            return [self.tasks([branch], data)[0] for branch in task["fork"]["branches"]], None
        if "for" in task:
            for _ in task["for"]["in"]:
                if "while" in task and not self.holds(task["while"]):
                    break
                data, left = self.tasks(task["do"], data)
                if left:
                    break
            return data, None
        if "do" in task:
            return self.tasks(task["do"], data)[0], None
        try:
            return self.tasks(task["try"], data)[0], None
        except Raised as raised:
            if "errors" in task["catch"] and raised.args[1] != 400:
                raise
        return self.tasks(task["catch"].get("do", []), data)[0], task["catch"].get("then")

    def outcome(self, tasks, with_log):
        try:
            data = self.tasks(tasks, "start")[0]
        except Ended as ended:
            data = ended.args[0]
        except Raised as raised:
            return "fault", raised.args[0]
        return "output", [data, self.log] if with_log else data


async def outcome(module, started):
    def on_task(task):
        started.extend([task["name"]] * (task["status"] == "running"))
        assert len(started) <= STEPS

    try:
        return "output", await module.run("start", host=MemoryHost(on_task=on_task))
    except WorkflowError as error:
        return "fault", error.type


def check(seed):
    """Whether the seed gave a workflow that ends."""
    tasks, with_log = Generator(seed).tasks(0), seed % 2
    reference = Reference()
    try:
        wanted = reference.outcome(tasks, with_log)
    except TooLong:
        return False
    output = {"output": {"as": "[., $context.log // []]"}} if with_log else {}
    text = json.dumps({"document": DOCUMENT, "do": tasks, **output})
    for optimise in (True, False):
        started = []
        assert asyncio.run(outcome(load(text, optimise=optimise), started)) == wanted, f"seed {seed}"
        assert started == reference.started, f"seed {seed}"
    return True


@pytest.mark.parametrize("first", [0, 100])
def test_same_as_the_rules(first):
    assert sum(check(seed) for seed in range(first, first + 100)) > 50
