"""Robots that share no map find each other's places, and agree on one frame. It knows no sensor."""
