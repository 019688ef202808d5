"""The ASGI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from fastapi import FastAPI
from starlette.types import Receive, Scope, Send

from swfc_runtime.version import VERSION

from . import agent, docs, events, login, operations, pages, rendering, runs, workflows
from .definitions import Source
from .guards import Guards
from .replies import explain_refusals
from .schedules import scheduling
from .service import Service
from .settings import Settings


class Server:
    """Serves workflow files, generated modules and built packages. The keywords are those of `Settings`."""

    def __init__(self, *sources: Source, **settings: Any) -> None:
        self.service = Service(sources, Settings(**settings))
        self._app = app = FastAPI(
            title="swfc", version=VERSION, lifespan=self.lifespan, openapi_url=None, redirect_slashes=False
        )
        app.state.service = self.service
        app.state.metrics = operations.Metrics(self.service)
        self.service.on_lifecycle.append(operations.log_run)
        for part in (workflows, events, runs, agent, operations, docs, login, rendering, pages):
            app.include_router(part.router)
        app.include_router(agent.router, prefix=agent.ONE_WORKFLOW, include_in_schema=False)
        explain_refusals(app)
        app.add_middleware(Guards, self.service)

    @asynccontextmanager
    async def lifespan(self, app: object = None) -> AsyncIterator[None]:
        """Workflows run while this lasts. An application that mounts the server enters it from its own."""
        self.service.hold_events()
        async with self.service.opened(), scheduling(self.service):
            await self.service.release_events()
            yield

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._app(scope, receive, send)
