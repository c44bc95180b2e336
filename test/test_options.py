import pytest

from mrl_ros.cli.options import load_settings
from mrl_ros.errors import InputError

NAV2 = """\
amcl:
  ros__parameters:
    alpha1: 0.2
    base_frame_id: "base_footprint"
    transform_tolerance: 2
    set_initial_pose: True
    initial_pose: {x: 1, y: "2.5", z: 0.0}
    initial_pose.yaw: 5e-1
controller_server:
  ros__parameters:
    odom_frame_id: other
/**:
  ros__parameters:
    base_frame_id: overruled
    check_period: 4.0
"""


def loaded(tmp_path, text, namespace="robot", **overrides):
    (tmp_path / "params.yaml").write_bytes(text.encode())
    return load_settings(tmp_path / "params.yaml", overrides, namespace)


@pytest.mark.parametrize(
    "text",
    [
        NAV2,
        "\ufeff" + NAV2.replace("\n", "\r\n"),
        NAV2.replace("amcl", "/robot/mcl"),
        "robot:\n " + NAV2.replace("\n", "\n "),
    ],
)
def test_a_nav2_parameter_file(tmp_path, text):
    settings = loaded(tmp_path, text, min_confidence="0.9", **{"initial_pose.x": "3"})
    assert (settings.base_frame_id, settings.odom_frame_id) == ("base_footprint", "odom")
    assert (settings.transform_tolerance, settings.check_period, settings.min_confidence) == (2, 4, 0.9)
    assert settings.set_initial_pose
    assert settings.initial_pose.model_dump() == {"x": 3, "y": 2.5, "yaw": 0.5}


@pytest.mark.parametrize(
    ("text", "overrides", "words"),
    [
        ("image: map.pgm", {}, "no parameters"),
        ("/other/amcl: {ros__parameters: {check_period: 1}}", {}, "no parameters for /robot/mcl"),
        (NAV2.replace("4.0", "4,0"), {}, "check_period cannot be '4,0'"),
        (NAV2, {"min_confidence": "2"}, "less than 1"),
        (NAV2, {"min_confidense": "0.9"}, "Did you mean min_confidence"),
    ],
)
def test_faulty_parameters_are_named(tmp_path, text, overrides, words):
    with pytest.raises(InputError, match=words):
        loaded(tmp_path, text, **overrides)
