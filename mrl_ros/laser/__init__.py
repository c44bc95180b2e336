"""The 2D laser: its map layer, place search and scan matching."""
