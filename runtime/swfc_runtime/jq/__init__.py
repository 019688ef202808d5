"""jq's values and built-ins."""
