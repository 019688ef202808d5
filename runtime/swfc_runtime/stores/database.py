"""The interface to a database, its tables, and the group commit in front of it."""

import asyncio
import json
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from hashlib import sha256
from typing import Any, Concatenate, NamedTuple, ParamSpec, Protocol, Self, TypeVar

from ..errors import Json
from .errors import Damaged, EngineError, Rejected, StoreError

P = ParamSpec("P")
T = TypeVar("T")

FORMAT = 1

_ENCODER = json.JSONEncoder(separators=(",", ":"))

# `{name}` is text of up to 255 characters that compares exactly, and `{text}` is text of any length.
TABLES = (
    "CREATE TABLE swfc_code (digest {name} PRIMARY KEY, source {text} NOT NULL)",
    """CREATE TABLE swfc_runs (
        id {name} PRIMARY KEY, workflow {name} NOT NULL, definition {text} NOT NULL, code {name} NOT NULL,
        status {name} NOT NULL, owner {name} NOT NULL, news INTEGER NOT NULL,
        created DOUBLE PRECISION NOT NULL, ended DOUBLE PRECISION, outcome {text},
        arguments {text} NOT NULL)""",
    "CREATE INDEX swfc_runs_by_age ON swfc_runs (created)",
    "CREATE INDEX swfc_runs_by_workflow ON swfc_runs (workflow, created)",
    "CREATE INDEX swfc_runs_by_status ON swfc_runs (status, workflow)",
    "CREATE INDEX swfc_runs_by_end ON swfc_runs (ended, owner)",
    "CREATE INDEX swfc_runs_by_news ON swfc_runs (news, owner)",
    """CREATE TABLE swfc_journal (
        run {name} NOT NULL, page INTEGER NOT NULL, checksum BIGINT NOT NULL, entries {text} NOT NULL,
        PRIMARY KEY (run, page))""",
    """CREATE TABLE swfc_events (
        run {name} NOT NULL, place INTEGER NOT NULL, digest {name} NOT NULL,
        arrived DOUBLE PRECISION NOT NULL, body {text} NOT NULL,
        PRIMARY KEY (run, place), UNIQUE (run, digest))""",
    """CREATE TABLE swfc_repeats (
        digest {name} PRIMARY KEY, arrived DOUBLE PRECISION NOT NULL, run {name} NOT NULL,
        body {text} NOT NULL)""",
    """CREATE TABLE swfc_listeners (
        run {name} NOT NULL, digest {name} NOT NULL, filters {text} NOT NULL, PRIMARY KEY (run, digest))""",
    "CREATE INDEX swfc_listeners_by_filters ON swfc_listeners (digest)",
    """CREATE TABLE swfc_tasks (
        run {name} NOT NULL, digest {name} NOT NULL, state {name} NOT NULL, opened DOUBLE PRECISION NOT NULL,
        due DOUBLE PRECISION, completed DOUBLE PRECISION, body {text} NOT NULL, submission {text},
        PRIMARY KEY (run, digest))""",
    "CREATE INDEX swfc_tasks_by_state ON swfc_tasks (state, opened)",
    """CREATE TABLE swfc_documents (
        kind {name} NOT NULL, name {name} NOT NULL, body {text} NOT NULL, PRIMARY KEY (kind, name))""",
)


class Database(Protocol):
    """One connection, used by one thread. Opening it creates `TABLES`, or checks the `FORMAT`.

    Whatever the driver raises becomes a `StoreError`.
    """

    def execute(self, sql: str, *parameters: object) -> Sequence[Any]:
        """The rows that the statement gives. Its placeholders are question marks."""

    def transaction(self) -> AbstractContextManager[None]:
        """Shuts out the transactions of all other processes, and is on disk when it ends."""

    def owner(self) -> str:
        """A name that lives until this connection closes or its process dies. Made in a transaction."""

    def is_alive(self, owner: str) -> bool: ...

    def reserve(self) -> None:
        """Be the store's one server, for as long as an owner lives. Refuses if there is another."""

    def close(self) -> None: ...


def connect(location: str | os.PathLike[str] | None, thorough: bool = False) -> Database:
    from .sqlite import SQLite

    if location is not None and "://" in os.fspath(location):
        from .remote import connect_to

        return connect_to(os.fspath(location))
    return SQLite(location, thorough)


class _Job(NamedTuple):
    work: Callable[[], Any]
    writes: bool
    future: asyncio.Future[Any]


class Store:
    """All the writes that arrive while one commit is under way share the next."""

    def __init__(self, database: Database, thread: ThreadPoolExecutor) -> None:
        self._database = database
        self._thread = thread
        self._jobs: list[_Job] = []
        self._closed = False
        self.in_doubt = False
        """Set when a transaction fails, since a commit may have been made though its answer was lost."""
        self._busy = False
        self._loop = asyncio.get_running_loop()

    @classmethod
    async def open(cls, location: str | os.PathLike[str] | None, *, thorough: bool = False) -> Self:
        """With no location, the store is in memory. `thorough` searches a file of any size for damage."""
        thread = ThreadPoolExecutor(1, "swfc-store")
        try:
            return cls(await asyncio.wrap_future(thread.submit(connect, location, thorough)), thread)
        except BaseException:
            thread.shutdown(wait=False)
            raise

    def read(
        self, work: Callable[Concatenate[Database, P], T], *args: P.args, **options: P.kwargs
    ) -> asyncio.Future[T]:
        return self._add(lambda: work(self._database, *args, **options), writes=False)

    def write(
        self, work: Callable[Concatenate[Database, P], T], *args: P.args, **options: P.kwargs
    ) -> asyncio.Future[T]:
        """Done once committed, which it is even if nobody waits. `work` may refuse only before it writes."""
        return self._add(lambda: work(self._database, *args, **options), writes=True)

    async def reserve(self) -> None:
        await self.write(lambda db: db.reserve())

    async def aclose(self) -> None:
        last = self.read(lambda _: None)
        self._closed = True
        with suppress(StoreError):
            await last
        await asyncio.wrap_future(self._thread.submit(self._database.close))
        self._thread.shutdown()

    def _add(self, work: Callable[[], T], *, writes: bool) -> asyncio.Future[T]:
        if self._closed:
            raise StoreError("The store is closed")
        self._jobs.append(job := _Job(work, writes, self._loop.create_future()))
        if not self._busy:
            self._busy = True
            self._loop.call_soon(self._hand_off)
        return job.future

    def _hand_off(self) -> None:
        # Callbacks, since a task and `run_in_executor` would cost a lone run more than its commits do.
        jobs, self._jobs = self._jobs, []
        self._busy = bool(jobs)
        if jobs:
            self._thread.submit(
                lambda: self._loop.call_soon_threadsafe(self._settle, jobs, self._perform(jobs))
            )

    def _settle(self, jobs: list[_Job], outcomes: list[tuple[Any, Exception | None]]) -> None:
        for job, (value, error) in zip(jobs, outcomes, strict=True):
            if job.future.cancelled():
                continue
            if error is None:
                job.future.set_result(value)
            else:
                job.future.set_exception(error)
        self._loop.call_soon(self._hand_off)

    def _perform(self, jobs: list[_Job]) -> list[tuple[Any, Exception | None]]:
        try:
            if not any(job.writes for job in jobs):
                return [_attempt(job) for job in jobs]
            with self._database.transaction():
                return [_attempt(job) for job in jobs]
        except Exception as error:
            self.in_doubt = self.in_doubt or isinstance(error, StoreError)
            if len(jobs) == 1:
                return [(None, error)]
            # One at a time, so that only the job at fault fails.
            return [self._perform([job])[0] for job in jobs]


def _attempt(job: _Job) -> tuple[Any, Exception | None]:
    try:
        return job.work(), None
    except StoreError:
        raise
    except EngineError as refusal:
        return None, refusal


def encode(value: Json) -> str:
    """ASCII, so that no database minds a NUL or half of a surrogate pair."""
    try:
        return _ENCODER.encode(value)
    except (TypeError, ValueError, RecursionError) as error:
        raise Rejected(f"The data cannot be stored as JSON: {error}") from None


def decode(text: str) -> Json:
    try:
        return json.loads(text)
    except ValueError:
        raise Damaged("The store is damaged: one of its records is not JSON") from None


def digest(value: Json) -> str:
    return sha256(encode(value).encode()).hexdigest()
