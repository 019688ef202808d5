"""Where events travel."""
