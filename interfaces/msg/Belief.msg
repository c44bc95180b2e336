# All that is known at one frame. A transform is a 4x4 matrix and a covariance a 6x6 one, row by row.

Search search
string status
float64 confidence
string reason
bool coasting
bool ok
bool wants_search
float64[] base_in_odom   # one transform

# One entry for each hypothesis, best first.
float64[] poses          # transforms
float64[] covariances
float64[] probabilities
