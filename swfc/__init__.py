"""Compiles workflow YAML into standalone, typed asyncio Python."""
