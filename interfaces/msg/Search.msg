# Which frame is searched for, in which map, and where in it.

std_msgs/Header header  # the sensor frame's
string sensor           # its kind, as two kinds may share a frame
string map_id
float64[] hint          # x, y and radius; empty for the whole map
