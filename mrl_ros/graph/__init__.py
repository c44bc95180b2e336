"""Pose graphs: the robust solver, g2o files, and the back-end that runs while localizing. It knows no sensor."""
