"""Everything that generated code imports. Stores and repositories keep that code, so this only grows."""

from . import jq
from .errors import Fault, Json

__all__ = ["Fault", "Json", "jq"]
