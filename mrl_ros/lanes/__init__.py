"""A vehicle's camera in an HD vector map."""
