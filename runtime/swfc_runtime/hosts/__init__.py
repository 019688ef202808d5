"""The places where a workflow can run."""
