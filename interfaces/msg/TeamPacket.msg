# What one loop_exchange tells another. mrl_ros/team/packets.py has the layout, and checks every byte.

uint8[<=1280] data
