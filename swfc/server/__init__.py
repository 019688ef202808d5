"""Workflows as a service: an ASGI application over the engine."""

from .app import Server

__all__ = ["Server"]
