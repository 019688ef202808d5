"""IR to Python."""
