"""Pose regression: a network says roughly where an image was taken, for another sensor to verify."""
