# One place where the robot may be.

geometry_msgs/PoseWithCovariance pose
float64 probability
