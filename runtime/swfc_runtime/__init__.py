"""What compiled workflows need at run time."""
