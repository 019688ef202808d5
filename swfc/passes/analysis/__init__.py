"""What the passes find out about code. Nothing here is a pass."""
