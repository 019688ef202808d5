"""Expression languages, all lowering to one tree."""
