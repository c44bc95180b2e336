"""Learned maps: networks, trained on one site, that tell where an image was taken."""
