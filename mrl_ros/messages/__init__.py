"""ROS messages and bags to frames, written once for rclpy and rosbags."""
