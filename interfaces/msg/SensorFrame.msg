# What a sensor saw at one moment, decoded, with its mounting.

std_msgs/Header header
string sensor        # the kind, as in "laser"
NamedArray[] arrays
