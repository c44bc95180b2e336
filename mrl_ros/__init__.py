"""Online robot relocalization for ROS 2."""
