"""The digests of the events that have come, by which a repeat is known until it is pruned."""

import time

from .database import Database


def has_come(db: Database, digest: str) -> bool:
    return bool(db.execute("SELECT 1 FROM swfc_broadcasts WHERE digest = ?", digest))


def note(db: Database, digest: str) -> None:
    db.execute("INSERT INTO swfc_broadcasts VALUES (?, ?)", digest, time.time())
