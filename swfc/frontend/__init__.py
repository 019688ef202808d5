"""One package a language, each lowering to the IR."""
