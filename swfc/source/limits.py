"""How much is read. Each limit lies far above real use; input past it is refused with the code `limit`."""

from typing import Final

MIB: Final = 1024 * 1024

MAX_FILE_BYTES: Final = 8 * MIB
"""A workflow, a document that it names, or data written as YAML."""

MAX_DATA_BYTES: Final = 128 * MIB
"""Data written as JSON, such as a run's input."""

MAX_DEPTH: Final = 300
"""Lists and mappings within each other, with aliases expanded. A nested task takes up to five levels."""

MAX_ALIAS_VALUES: Final = 500_000
"""The keys and values that all the aliases of a file stand for."""

MAX_ALIAS_CHARACTERS: Final = 16_000_000
"""The text that all the aliases of a file stand for."""

MAX_INTEGER_DIGITS: Final = 1000
