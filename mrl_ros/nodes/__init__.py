"""The ROS side: thin nodes around the stages. Only this package imports rclpy."""
