# The map to localize in. It replaces the last one at once.

string id      # names the prepared map in this machine's cache; empty while there is none to use
string reason  # why there is none
