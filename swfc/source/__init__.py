"""Text to a tree with positions, and diagnostics that point into it."""
