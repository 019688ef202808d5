"""Expression trees to Python."""
