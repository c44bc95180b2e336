import io
import struct

import numpy as np
import pytest
from bag_helpers import GREY, K, compressed, image, info, mount
from PIL import Image

from mrl_ros.errors import InputError
from mrl_ros.frames import CameraFrame, DepthFrame
from mrl_ros.geometry import from_planar
from mrl_ros.messages.cameras import T_BODY_OPTICAL
from mrl_ros.messages.images import decode_depth, decode_picture
from mrl_ros.messages.intake import Intake
from mrl_ros.messages.transforms import TransformBuffer
from mrl_ros.settings import Settings

ORANGE = np.full((8, 12, 3), (200, 120, 40), np.uint8)
METRES = np.array([[1.5, np.nan], [0.25, 9.0]], np.float32)
MILLIMETRES = np.array([[1500, 0], [250, 9000]], np.uint16)


def saved(pixels, form="PNG"):
    Image.fromarray(pixels).save(file := io.BytesIO(), form)
    return file.getvalue()


def mosaic(pattern):
    return np.tile(ORANGE[0, 0, ["rgb".index(letter) for letter in pattern]].reshape(2, 2), (4, 6))


def outcomes(*records):
    intake = Intake(TransformBuffer(), Settings(), use_odometry=False)
    for topic, type_name, _, message in (mount(child="optical", T=T_BODY_OPTICAL), *records):
        intake.take(topic, type_name, message)
    return intake.settle(final=True)


def frames(*records):
    return [reading.frame for reading in outcomes(*records)]


@pytest.mark.parametrize(
    "record",
    [
        image(1, ORANGE, "rgb8", padding=3),
        image(1, ORANGE[..., ::-1], "bgr8"),
        image(1, ORANGE[..., [0, 1, 2, 2]], "rgba8"),
        image(1, ORANGE[..., [2, 1, 0, 0]], "bgra8"),
        *(image(1, mosaic(pattern), f"bayer_{pattern}8") for pattern in ("rggb", "bggr", "gbrg", "grbg")),
        image(1, np.tile(np.uint8([[81, 132], [169, 132]]), (8, 6, 1)), "yuv422"),
        image(1, np.tile(np.uint8([[132, 81], [132, 169]]), (8, 6, 1)), "yuv422_yuy2"),
        compressed(1, saved(ORANGE, "JPEG"), "rgb8; jpeg compressed bgr8"),
        compressed(1, saved(ORANGE), "png"),
        compressed(1, saved(mosaic("grbg")), "bayer_grbg8; png compressed "),
    ],
    ids=lambda record: getattr(record.message, "encoding", None) or record.message.format,
)
def test_every_colour_encoding_gives_rgb(record):
    picture = decode_picture(record.message)
    assert (picture.shape, picture.dtype) == (ORANGE.shape, np.uint8)
    assert np.abs(picture.astype(int) - ORANGE).max() <= 2


@pytest.mark.parametrize("pixels", [GREY.astype("<u2") * 4, (GREY.astype("u2") + 7000).astype(">u2")])
def test_sixteen_bits_are_stretched_over_eight(pixels):
    assert np.abs(decode_picture(image(1, pixels, "mono16").message).astype(int) - GREY).max() < 12


@pytest.mark.parametrize(
    "record",
    [
        image(1, METRES, "32FC1"),
        image(1, np.where(np.isnan(METRES), np.float32("inf"), METRES), "32FC1"),
        image(1, MILLIMETRES.astype(">u2"), "16UC1", padding=2),
        compressed(1, bytes(12) + saved(MILLIMETRES), "16UC1; compressedDepth png"),
        compressed(1, saved(MILLIMETRES), "16UC1; png compressed"),
        compressed(
            1,
            struct.pack("<iff", 0, 10100, -1009) + saved(np.nan_to_num(10100 / METRES - 1009).round().astype("u2")),
            "32FC1; compressedDepth png",
        ),
    ],
)
def test_every_depth_encoding_gives_metres(record):
    depth = decode_depth(record.message)
    assert depth.dtype == np.float32
    assert depth == pytest.approx(METRES, rel=1e-3, nan_ok=True)


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (compressed(1, saved(GREY, "JPEG")[:100]), "cut off"),
        (compressed(1, b"\0\0\0\1 video", "h264"), "'h264' cannot be read"),
        (compressed(1, b""), "no pixels"),
        (image(1, GREY, "rgb8"), "not 64 x 48 pixels of rgb8"),
        (image(1, GREY, "cmyk"), "'cmyk' is not known"),
    ],
)
def test_a_malformed_image_names_its_fault(record, cause):
    with pytest.raises(InputError, match=cause):
        decode_picture(record.message)


def test_depth_of_eight_bits_is_refused():
    record = compressed(1, saved(GREY, "JPEG"), "16UC1; jpeg compressed mono8", "/camera/depth/image_raw/compressed")
    assert "only 8 bits" in outcomes(info(), record)[0].finding.cause


def test_class_numbers_stay_as_they_are_and_are_refused_as_a_jpeg():
    wide = image(1, GREY.astype("u2") * 2, "mono16", "/camera/labels")
    packed = [compressed(2, saved(GREY, form), form, f"/{form}/semantic/compressed") for form in ("png", "jpeg")]
    doubled, same = frames(info(), wide, packed[0])
    assert np.array_equal(doubled.labels, np.where(GREY < 128, GREY * 2, 0))
    assert np.array_equal(same.labels, GREY)
    assert "class numbers" in outcomes(info(), packed[1])[0].finding.cause


def test_colour_and_depth_may_share_a_frame_and_a_stamp_and_a_copy_counts_once():
    depth = image(1, GREY.astype("u2"), "16UC1", "/camera/depth/image_raw")
    colour, depth = frames(image(1), compressed(1, saved(GREY)), depth, info())
    assert (type(colour), type(depth)) == (CameraFrame, DepthFrame)
    assert np.array_equal(colour.image, GREY)
    assert np.array_equal(depth.K, K)


@pytest.mark.parametrize(
    ("model", "given", "distortion", "fisheye"),
    [
        ("plumb_bob", [0] * 5, [], False),
        ("", [], [], False),
        ("plumb_bob", [0.1, 0.2, 0, 0, 0], [0.1, 0.2, 0, 0], False),
        ("rational_polynomial", [1, 2, 3, 4, 5, 6, 0, 0], [1, 2, 3, 4, 5, 6, 0, 0], False),
        ("equidistant", [0] * 5, [0] * 4, True),
    ],
)
def test_lens_models(model, given, distortion, fisheye):
    (frame,) = frames(info(distortion_model=model, d=given), image(1))
    assert (frame.distortion.tolist(), frame.fisheye) == (distortion, fisheye)


def test_a_rectified_image_has_the_projection_and_its_turned_axes():
    R_rectified_raw = from_planar(0, 0, 0.1)[:3, :3]
    calibration = info(d=[0.3] * 5, r=R_rectified_raw, p=[40, 0, 30, 0, 0, 40, 20, 0, 0, 0, 1, 0])
    raw, rectified = frames(calibration, image(1), image(2, topic="/camera/image_rect_color"))
    assert (raw.K[0, 0], len(raw.distortion), rectified.K[0, 0], len(rectified.distortion)) == (50, 5, 40, 0)
    assert rectified.T_base_sensor[:3, :3] @ R_rectified_raw == pytest.approx(raw.T_base_sensor[:3, :3])


@pytest.mark.parametrize(
    ("fields", "shape", "expected"),
    [
        ({}, (24, 32), [25, 26, 15.5, 11.5]),
        ({"binning_x": 2, "binning_y": 1}, (48, 32), [25, 52, 15.5, 23.5]),
        ({"roi": (10, 4, 20, 30)}, (20, 30), [50, 52, 21.5, 19.5]),
        ({"roi": (10, 4, 20, 30), "binning_x": 2, "binning_y": 2}, (10, 15), [25, 26, 10.5, 9.5]),
    ],
)
def test_a_resized_binned_or_cropped_image_has_its_own_camera_matrix(fields, shape, expected):
    (frame,) = frames(info(**fields), image(1, np.zeros(shape, np.uint8)))
    assert frame.K[[0, 1, 0, 1], [0, 1, 2, 2]] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("calibration", "cause"),
    [
        (info(topic="/rear/camera_info", frame_id="rear"), "no CameraInfo has come on /camera/camera_info"),
        (info(k=[0] * 9, p=[0] * 12), "not calibrated"),
        (info(distortion_model="double_sphere"), "'double_sphere' is not"),
        (info(distortion_model="equidistant", d=[1] * 5), "5 distortion coefficients"),
        (info(width=100), "64 x 48 pixels and its calibration is for 100 x 48"),
    ],
)
def test_a_calibration_that_cannot_be_used_names_its_fault(calibration, cause):
    (skipped,) = outcomes(calibration, image(1))
    assert cause in skipped.finding.cause


def test_cameras_that_share_one_calibration_topic_are_told_apart_by_frame():
    rear = mount(child="rear_optical"), info(frame_id="rear_optical", k=2 * K)
    seen = frames(*rear, info(), image(1), image(1, topic="/camera/rear", frame_id="rear_optical"))
    assert [frame.K[0, 0] for frame in seen] == [50, 100]


def test_a_right_camera_in_the_left_frame_is_moved_by_the_baseline():
    right_info = info(topic="/right/camera_info", p=np.c_[K, [-50 * 0.12, 0, 0]])
    images = image(1, topic="/left/image_rect"), image(1, topic="/right/image_rect")
    left, right = frames(info(topic="/left/camera_info"), right_info, *images)
    assert (left.frame_id, right.frame_id) == ("optical", "optical_right")
    assert right.T_base_sensor[:3, 3] == pytest.approx([0, -0.12, 0])


def test_images_in_a_link_s_body_frame_look_ahead():
    (frame,) = frames(mount(child="camera_link", T=np.eye(4)), info(), image(1, frame_id="camera_link"))
    assert frame.T_base_sensor[:3, 2] == pytest.approx([1, 0, 0])


def test_a_bayer_image_that_the_transport_has_made_grey_stays_as_it_is():
    assert np.array_equal(
        decode_picture(compressed(1, saved(GREY), "bayer_rggb8; jpeg compressed mono8").message), GREY
    )
