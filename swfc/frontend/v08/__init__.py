"""Serverless Workflow 0.8, as the specification has it and as SonataFlow's users write it."""
