"""The 3D LiDAR: its map layer, place search and matching."""
