"""The images of a survey that show something new, with the ranges that other sensors measured for them."""

from bisect import bisect_left
from dataclasses import dataclass, field, replace

import numpy as np

from mrl_ros.camera.lens import lens_of
from mrl_ros.camera.models import Models
from mrl_ros.camera.pairs import match_descriptors
from mrl_ros.camera.ranging import ranges_along
from mrl_ros.camera.retrieval.images import shrunk
from mrl_ros.camera.sight import Sight, sight_of
from mrl_ros.frames import SECOND, CameraFrame, DepthFrame, LidarFrame
from mrl_ros.geometry import Array, Transform, inverse, separation
from mrl_ros.stored import BuildOptions, Survey

FEWEST_FEATURES = 20
LEAST_METRES, LEAST_RADIANS = 0.03, 0.05  # an image that is nearer to the last one is not looked at
NEW_TURN, NEW_PARALLAX = 0.15, 0.025  # radians from the last keyframe
COMPARED, STILL_SEEN = 400, 0.3
RANGE_WINDOW_NS = SECOND // 4


@dataclass(eq=False)
class Keyframe:
    stamp_ns: int
    T_map_camera: Transform
    sight: Sight
    thumbnail: Array
    ranges: Array = field(init=False)  # of each feature; NaN unless measured
    range_errors: Array = field(init=False)

    def __post_init__(self) -> None:
        self.ranges, self.range_errors = np.full(len(self.sight.rays), np.nan), np.full(len(self.sight.rays), np.inf)

    @property
    def rays(self) -> Array:
        """Along the map's axes."""
        return np.asarray(self.sight.rays @ self.T_map_camera[:3, :3].T)

    def measure(self, source: DepthFrame | LidarFrame, T_map_base: Transform) -> None:
        T_camera_source = inverse(self.T_map_camera) @ T_map_base @ source.T_base_sensor
        ranges, errors = ranges_along(self.sight.rays, source, T_camera_source)
        better = errors < self.range_errors
        self.ranges[better], self.range_errors[better] = ranges[better], errors[better]


def read_keyframes(survey: Survey, models: Models, options: BuildOptions) -> list[Keyframe]:
    keyframes: list[Keyframe] = []
    last: dict[str, Keyframe] = {}  # by camera, as is the next
    looked: dict[str, Transform] = {}
    for frame, T_map_base in options.progress(survey.frames(CameraFrame), "Images", survey.count(CameraFrame)):
        camera, T = frame.frame_id, T_map_base @ frame.T_base_sensor
        if camera in looked and np.less(separation(looked[camera], T), (LEAST_METRES, LEAST_RADIANS)).all():
            continue
        features = models.extract(frame.image)
        features = replace(features, descriptors=features.descriptors.astype(np.float16))  # all are held until the end
        sight = sight_of(features, lens_of(frame, frame.image))
        if len(sight.rays) >= FEWEST_FEATURES:
            looked[camera], keyframe = T, Keyframe(frame.stamp_ns, T, sight, shrunk(frame.image))
            if camera not in last or _is_new(keyframe, last[camera]):
                keyframes.append(keyframe)
                last[camera] = keyframe
    if survey.sensors & {DepthFrame.sensor, LidarFrame.sensor}:
        measure_ranges(sorted(keyframes, key=lambda keyframe: keyframe.stamp_ns), survey, options)
    return keyframes


def _is_new(keyframe: Keyframe, last: Keyframe) -> bool:
    if separation(keyframe.T_map_camera, last.T_map_camera)[1] > NEW_TURN:
        return True
    ours, theirs = (each.sight.features.descriptors[:COMPARED] for each in (keyframe, last))
    pairs, _ = match_descriptors(ours, theirs)
    if len(pairs) < STILL_SEEN * len(ours):
        return True
    parallax = np.linalg.norm(keyframe.rays[pairs[:, 0]] - last.rays[pairs[:, 1]], axis=1)
    return bool(np.median(parallax) > NEW_PARALLAX)


def measure_ranges(keyframes: list[Keyframe], survey: Survey, options: BuildOptions) -> None:
    """Each keyframe takes from each sensor the frame that is nearest in time."""
    stamps = [keyframe.stamp_ns for keyframe in keyframes]
    waiting: dict[tuple[Keyframe, str], tuple[DepthFrame | LidarFrame, Transform]] = {}
    kinds: tuple[type[DepthFrame | LidarFrame], ...] = DepthFrame, LidarFrame
    for source, T_map_base in options.progress(survey.frames(*kinds), "Ranges", sum(map(survey.count, kinds))):
        now = source.stamp_ns
        for key in [key for key in waiting if key[0].stamp_ns < now - RANGE_WINDOW_NS]:
            key[0].measure(*waiting.pop(key))
        for keyframe in keyframes[
            bisect_left(stamps, now - RANGE_WINDOW_NS) : bisect_left(stamps, now + RANGE_WINDOW_NS)
        ]:
            held, _ = waiting.setdefault(key := (keyframe, source.frame_id), (source, T_map_base))
            if abs(now - keyframe.stamp_ns) < abs(held.stamp_ns - keyframe.stamp_ns):
                waiting[key] = source, T_map_base
    for (keyframe, _), last in waiting.items():
        keyframe.measure(*last)
