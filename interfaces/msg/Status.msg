# What the localizer knows, and how sure it is.

string LOCALIZED="localized"  # one pose explains the data and has no serious rival
string AMBIGUOUS="ambiguous"  # several places fit
string LOST="lost"            # no place fits, or there is no usable data

uint8 EVENT_IDLE=0    # no frames are arriving
uint8 EVENT_FRAME=1   # a frame was tracked
uint8 EVENT_SEARCH=2  # a search was taken in

std_msgs/Header header  # the newest frame's stamp, and the map's frame
string status
float64 confidence      # the probability that the pose is right
string reason
bool coasting           # localized on odometry, as the sensor says little

bool has_pose
geometry_msgs/PoseWithCovariance pose  # the best guess, whatever the status

string map_id
string sensor_frame_id
bool ready              # the map is prepared, and frames are being taken
uint8 event             # what caused this message
bool searching          # a search of this frame was asked for, and has not been taken in yet
float64 milliseconds    # wall time from this frame's decoding to this message
