# A frame to search the map for, and what was believed after tracking it.

SensorFrame frame
Belief belief
