# A NumPy array.

string name
string dtype  # as in "<f8"
uint32[] shape
uint8[] data
