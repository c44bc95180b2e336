# Places that may explain a frame.

SensorFrame frame
Search search
float64[] poses  # rough 4x4 transforms, row by row, best first; may be empty
