"""Starts workflows when their schedules say so."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from .service import Service


@asynccontextmanager
async def scheduling(service: Service) -> AsyncIterator[None]:
    yield
