"""Stands in for nav2_amcl and nav2_map_server."""
