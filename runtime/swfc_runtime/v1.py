"""Everything that generated code imports. Stores and repositories keep that code, so this only grows."""

from . import jq
from .definitions import Task, workflow
from .errors import Fault, Json, error_matches
from .events import is_expected, matches, verdict
from .flow import End, Flow
from .host import Host
from .running import Functions, Secrets, run_workflow
from .schemas import Schema, check_fetched
from .times import moment, seconds
from .uris import expand
from .values import as_array, parse_json, runtime_descriptor

__all__ = [
    "End",
    "Fault",
    "Flow",
    "Functions",
    "Host",
    "Json",
    "Schema",
    "Secrets",
    "Task",
    "as_array",
    "check_fetched",
    "error_matches",
    "expand",
    "is_expected",
    "jq",
    "matches",
    "moment",
    "parse_json",
    "run_workflow",
    "runtime_descriptor",
    "seconds",
    "verdict",
    "workflow",
]
