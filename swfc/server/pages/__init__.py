"""The pages for people: runs, and the inbox of human tasks."""

from fastapi import APIRouter

router = APIRouter(include_in_schema=False)
