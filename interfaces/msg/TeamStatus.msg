# What a robot knows of its team.

std_msgs/Header header  # the newest frame's stamp, and the team's frame
string name
string sensor           # empty until frames arrive
string[] in_reach       # the teammates that have lately been heard
string[] joined         # those that share a frame with this robot
string frame_owner      # the robot at whose first patch that frame lies; empty while this one has no patch

uint32 patches          # of all robots
uint32 loops_accepted
uint32 loops_rejected
uint64 bytes_sent       # with an estimate of the network's headers
uint32 refused          # packets and records that failed a check
