"""Programs that talk to the nodes from outside."""
