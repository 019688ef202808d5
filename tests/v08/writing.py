"""Shorthand for the 0.8 workflows that tests write inline."""

import textwrap

from swfc_runtime.testing import ScriptedHost
from tests import workflows


def source(text):
    return "id: example\n" + textwrap.dedent(text).lstrip("\n")


def run(text, input=None, **options):
    return workflows.run(source(text), input, **options)


def fault(text, input=None, **options):
    return workflows.fault(source(text), input, **options)


def scripted(text, folder=None):
    """A host with a virtual clock, and a function that runs the workflow on it."""
    host, module = ScriptedHost(), workflows.load(source(text), folder)
    return host, lambda input=None, **options: host.run(module, {} if input is None else input, **options)


def problems(text, folder=None):
    """The code and line of each diagnostic. The text starts on line 2."""
    return [(found.code, found.line) for found in workflows.diagnostics(source(text), folder)]
