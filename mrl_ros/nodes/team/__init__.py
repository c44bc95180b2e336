"""The `loop_exchange` node."""
