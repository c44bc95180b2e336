"""The class numbers of label images. Stored maps use them too, so they never change."""

MARKING, STOP_LINE, KERB, SIGN, LIGHT = 1, 2, 3, 4, 5
LANE = 6  # only in maps: the middle of a lane, in the direction of travel

ON_THE_ROAD = (MARKING, STOP_LINE, KERB)
UPRIGHT = (SIGN, LIGHT)

COLOURS = {
    MARKING: (235, 235, 235),
    STOP_LINE: (230, 50, 50),
    KERB: (60, 170, 90),
    SIGN: (60, 130, 240),
    LIGHT: (250, 190, 30),
}
