"""Fixtures for testing workflows with pytest."""
