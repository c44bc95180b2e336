# One belief of `mcl`, with what its frame measured and what `pose_graph` is to publish for it.

Belief belief                # with the best hypothesis only
string map_frame

# Whether `map -> odom` is due, and with which stamp and child. The parameters of `mcl` decide that.
bool broadcast
int64 broadcast_stamp_ns
string odom_frame

# As in Status.
uint8 event
bool ready
bool searching
float64 milliseconds

# Each is empty where there is none.
float64[] motion_covariance  # of the step since the frame before
float64[] match              # its transform, covariance, evidence, fit, conflict and unmapped share
float64[] position           # by GNSS: the antenna in the map, that point's 3x3 covariance, and the antenna in the base
int64 position_stamp_ns
