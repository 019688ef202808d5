"""The pages for people: runs, and the inbox of human tasks."""

from fastapi import APIRouter

from . import frame, inbox, runs

router = APIRouter(include_in_schema=False)
for part in (frame, runs, inbox):
    router.include_router(part.router)
