"""Guessing what a misspelt name was meant to be."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches

_MOST_LISTED = 12


def nearest(word: str, known: Iterable[str]) -> str | None:
    by_lower = {name.lower(): name for name in known}
    found = get_close_matches(word.lower()[:100], by_lower, n=1, cutoff=0.65)
    return by_lower[found[0]] if found else None


def suggest(word: str, known: Collection[str], otherwise: str = "") -> str:
    """A hint: the nearest known name, or else `otherwise`, or else the choices."""
    if (name := nearest(word, known)) is not None:
        return f"did you mean `{name}`?"
    return otherwise or f"expected {choices(known)}"


def choices(known: Collection[str]) -> str:
    """`a`, `b` or `c`."""
    names = [f"`{name}`" for name, _ in zip(known, range(_MOST_LISTED), strict=False)]
    if len(known) > _MOST_LISTED:
        names.append(f"{len(known) - _MOST_LISTED} more")
    return " or ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def within_two_edits(word: str, other: str) -> bool:
    """Whether two insertions, deletions or replacements can turn one into the other."""
    if abs(len(word) - len(other)) > 2:
        return False
    row = list(range(len(other) + 1))
    for i, letter in enumerate(word, 1):
        above, row = row, [i]
        for j, other_letter in enumerate(other):
            row.append(min(above[j + 1] + 1, row[j] + 1, above[j] + (letter != other_letter)))
        if min(row) > 2:
            return False
    return row[-1] <= 2
