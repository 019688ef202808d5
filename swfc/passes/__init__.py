"""The passes, in their order. Each takes a module and gives one."""

from collections.abc import Callable

from ..ir.nodes import Module
from ..source.diagnostics import Report
from .add_checkpoints import add_checkpoints
from .flatten import flatten
from .limit_nesting import limit_nesting
from .localise import localise
from .outline_branches import outline_branches
from .remove_gotos import remove_gotos
from .resolve import resolve
from .simplify import simplify
from .structure import structure
from .thread_jumps import thread_jumps
from .validate import validate

Pass = Callable[[Module], Module]

CHECKS: tuple[Callable[[Module, Report], Module], ...] = (resolve, validate)
"""These report on the user's workflow, and run even if it has errors."""

PASSES: tuple[Pass, ...] = (
    flatten,
    outline_branches,
    localise,
    thread_jumps,
    structure,
    remove_gotos,
    simplify,
    add_checkpoints,
    limit_nesting,
)

OPTIONAL: frozenset[Pass] = frozenset({localise, thread_jumps, simplify})
"""What `-O0` skips."""
