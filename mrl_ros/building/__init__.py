"""From recordings to maps."""
