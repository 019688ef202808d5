"""What a server is told when it is made."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from ipaddress import ip_address

from swfc_runtime import CallSettings
from swfc_runtime.running import Functions, Secrets

BODY_LIMIT = 1024 * 1024
SHORTEST_TOKEN = 16


@dataclass(frozen=True, kw_only=True)
class Settings:
    store: str | os.PathLike[str] | None = None
    """With none, runs and uploads last as long as the process."""
    temporal: str | None = None
    task_queue: str = "swfc"
    bus: str | None = None
    functions: Functions | None = None
    secrets: Secrets = field(default_factory=dict, repr=False)
    grants: Mapping[str, Collection[str]] = field(default_factory=dict)
    """The secrets that each uploaded workflow may have, by its name."""
    calls: CallSettings = field(default_factory=CallSettings)
    uploads: bool = True
    dialect: str | None = None
    token: str | None = field(default=None, repr=False)
    hosts: Collection[str] = ()
    """The names that it answers to, besides `localhost` and its own addresses."""
    body_limit: int = BODY_LIMIT
    concurrency: int = 100
    queue_size: int = 10_000

    def __post_init__(self) -> None:
        token = self.token
        if token is not None and not (len(token) >= SHORTEST_TOKEN and all("!" <= c <= "~" for c in token)):
            raise ValueError(f"the token must be {SHORTEST_TOKEN} or more ASCII characters, without spaces")
        for workflow, names in self.grants.items():
            for name in names:
                if name not in self.secrets:
                    raise ValueError(f"there is no secret {name!r} to grant to {workflow!r}")
        if self.bus and self.temporal:
            raise ValueError("a bus cannot be used together with Temporal")

    def granted(self, workflow: str) -> Secrets:
        return {name: self.secrets[name] for name in self.grants.get(workflow, ())}


def is_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True


def is_loopback(host: str) -> bool:
    host = host.removeprefix("::ffff:")
    return host == "localhost" or (is_address(host) and ip_address(host).is_loopback)
