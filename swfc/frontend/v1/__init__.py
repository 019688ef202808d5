"""Serverless Workflow 1.x."""
