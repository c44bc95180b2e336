# Distinct places that explain a frame, best first; may be empty.

Search search
float64[] poses        # 4x4 transforms, row by row
float64[] covariances  # 6x6, row by row
float64[] evidence     # log-likelihood of the frame at the pose, against a place that is not on the map
float64[] fit          # share of the frame that the map explains
float64[] conflict     # share of the frame that the map rules out
float64[] unmapped     # share of the frame that lies where the map knows nothing
