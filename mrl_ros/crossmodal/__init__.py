"""A camera in a point cloud that another sensor made."""
