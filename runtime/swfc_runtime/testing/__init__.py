"""Runs a workflow against a script, on a virtual clock."""

from .host import ScriptedHost
from .records import Call, TaskRun
from .script import ScriptError

__all__ = ["Call", "ScriptError", "ScriptedHost", "TaskRun"]
