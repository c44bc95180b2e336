"""Cameras: the visual map, and the pose of one image in it."""
