"""Writes small Cascade applications for the shared helpers, which take JSON as a whole document."""

import json
import textwrap

import yaml

from tests.workflows import event


def application(states, timeout=None, **declarations):
    """Of one workflow, which starts at the first of the states."""
    states = yaml.safe_load(textwrap.dedent(states)) if isinstance(states, str) else states
    workflow = {"name": "example", "start": states[0]["name"], "states": states}
    return json.dumps({"workflows": [workflow | ({"timeout": timeout} if timeout else {})], **declarations})


def task(name, activity, **fields):
    leaving = {} if "next" in fields else {"end": True}
    return {"name": name, "type": "Task", "resource": f"urn:cascade:activity:{activity}", **leaving, **fields}


def evaluating(policy, **fields):
    """An application that gives its input to the policy, and has the decision as its output."""
    state = {"name": "Decide", "type": "EvaluatePolicy", "policy": "urn:cascade:policy:rules", "end": True}
    state |= {"parameters": "$.input", "resultPath": "$.result", **fields}
    return application([state], policies=[{"name": "rules", **policy}])


def submitted(name, data):
    return event("swfc.task.completed", data, subject=name)


def echo(**parameters):
    return parameters
