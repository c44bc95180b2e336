"""`mrl graph optimize`, and the files that it reads and writes."""

import gzip

import gtsam
import numpy as np
import pytest
from click.testing import CliRunner
from graph_helpers import LAP, Laps

from mrl_ros.cli.main import main
from mrl_ros.errors import InputError
from mrl_ros.geometry import inverse, to_planar, to_row
from mrl_ros.graph.g2o import read_g2o

STEP = "1 0 0 100 0 0 100 0 400"
CHAIN = f"EDGE_SE2 0 1 {STEP}\nEDGE_SE2 1 2 {STEP}\n"
UNIT = " ".join(map(str, np.eye(6)[np.triu_indices(6)]))


def edge_lines(graph, keys):
    tag, axes = "EDGE_SE2" if graph.planar else "EDGE_SE3:QUAT", np.triu_indices(graph.space.size)
    return [
        " ".join(
            map(str, [tag, keys[first], keys[second], *(to_planar(T) if graph.planar else to_row(T)), *stated[axes]])
        )
        for (first, second), T, stated in zip(
            graph.ends, graph.T_first_second, graph.space.block(graph.information), strict=True
        )
    ]


def optimize(*arguments):
    return CliRunner().invoke(main, ["graph", "optimize", *map(str, arguments)])


def saved(folder, text, name="in.g2o"):
    (folder / name).write_bytes(text.encode())
    return folder / name


@pytest.mark.parametrize("planar", [True, False])
def test_it_lists_what_it_rejects_and_writes_what_gtsam_reads(tmp_path, planar):
    laps = Laps(2 * LAP, planar=planar).close(range(0, LAP, 5)).confuse(10, 100)
    lines = edge_lines(laps.graph(), range(2 * LAP))
    result = optimize(saved(tmp_path, "\n".join(lines)), "-o", tmp_path / "out.g2o", "--report", tmp_path / "out.html")
    rejection, summary = result.output.splitlines()
    assert rejection.startswith(f"Rejected 10 100 ({tmp_path / 'in.g2o'} line {len(lines)})")
    assert "components: 1, loops accepted: 12, rejected: 1" in summary
    assert "data:image" in (tmp_path / "out.html").read_text()

    factors, values = gtsam.readG2o(str(tmp_path / "out.g2o"), not planar)
    assert (factors.size(), values.size()) == (len(lines) - 1, 2 * LAP)
    assert factors.error(gtsam.LevenbergMarquardtOptimizer(factors, values).optimize()) > 0.999 * factors.error(values)
    assert laps.error(laps.truth[0] @ read_g2o([tmp_path / "out.g2o"]).graph.poses) < 0.6


def test_one_gzipped_file_for_each_robot_with_64_bit_keys(tmp_path):
    laps = Laps(LAP, LAP).close(range(0, LAP, 10))
    keys = [gtsam.symbol(robot, index) for robot in "ab" for index in range(LAP)]
    lines, paths = edge_lines(laps.graph(), keys), [tmp_path / "a.g2o.gz", tmp_path / "b.g2o.gz"]
    for path, own in zip(paths, (lines[: LAP - 1], lines[LAP - 1 : -6]), strict=True):
        path.write_bytes(gzip.compress("\n".join(own + lines[-6:]).encode()))
    assert "components: 1, loops accepted: 6," in optimize(*paths, "-o", tmp_path / "out.g2o.gz").output
    assert read_g2o([tmp_path / "out.g2o.gz"]).keys == keys
    apart = optimize(*paths, "-o", tmp_path / "out.g2o", "--min-loops", 7).output
    assert "Rejected a10 b10" in apart
    assert "begin at a0, b0 share no frame" in apart


def test_a_fixed_vertex_stays_and_else_the_lowest(tmp_path):
    vertices = "VERTEX_SE2 0 5 5 0\nVERTEX_SE2 2 -7 1 0\n"
    for fixed, x in (("", 5), ("FIX 2\n", -9)):
        optimize(saved(tmp_path, vertices + fixed + CHAIN), "-o", tmp_path / "out.g2o")
        assert read_g2o([tmp_path / "out.g2o"]).graph.poses[:, 0, 3] == pytest.approx([x, x + 1, x + 2])


def test_which_edges_are_odometry(tmp_path):
    ends = [(0, 10), (20, 10), (10, 20), (20, 30), (0, 30), (30, 1000), (1000, 1010)]
    source = read_g2o([saved(tmp_path, "".join(f"EDGE_SE2 {first} {second} {STEP}\n" for first, second in ends))])
    assert source.graph.trusted.tolist() == [True, True, False, True, False, False, True]


def test_a_file_as_an_editor_leaves_it(tmp_path):
    text = "\ufeff# a survey\r\n\r\n" + CHAIN.replace(" ", "\t ").replace("\n", " # odometry\r\n") + "0410268 0.75"
    source = read_g2o([saved(tmp_path, text)])
    assert to_planar(source.graph.T_first_second).tolist() == [[1, 0, 0]] * 2
    assert "Passed over" in optimize(tmp_path / "in.g2o", "-o", tmp_path / "out.g2o").output
    assert inverse(read_g2o([tmp_path / "out.g2o"]).graph.poses[2])[0, 3] == -2


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("EDGE_SE2 2 3 1 0 0", "line 3 has 5 values, not 11"),
        (f"EDGE_SE2 2 2 {STEP}", "line 3 joins vertex 2 to itself"),
        (f"EDGE_SE2 2 6.98e18 {STEP}", "line 3 has an id"),
        (f"EDGE_SE2 2 {2**64} {STEP}", "line 3 has an id"),
        ("EDGE_SE2 2 3 1,5 0 0 1 0 0 1 0 1", "line 3.*'1,5'"),
        ("EDGE_SE2 2 3 nan 0 0 1 0 0 1 0 1", "line 3 has a number"),
        ("EDGE_SE2 2 3 1 0 0 1 0 1 1 0 0", "line 3 has an information matrix"),
        ("EDGE_SE2_XY 2 3 1 0 1 0 1", "line 3 begins with 'EDGE_SE2_XY'"),
        (f"EDGE_SE3:QUAT 2 3 1 0 0 0 0 0 1 {UNIT}", "line 3 is EDGE_SE3:QUAT"),
    ],
)
def test_a_bad_line_is_named_and_the_old_output_kept(tmp_path, line, complaint):
    with pytest.raises(InputError, match=complaint):
        read_g2o([saved(tmp_path, CHAIN + line)])
    assert optimize(tmp_path / "in.g2o", "-o", saved(tmp_path, "old", "out.g2o")).exit_code == 1
    assert (tmp_path / "out.g2o").read_text() == "old"


def test_files_that_cannot_be_used(tmp_path):
    other = saved(tmp_path, CHAIN.replace("400", "300"), "other.g2o")
    for paths, complaint in [
        ([tmp_path / "none.g2o.gz"], "Cannot read"),
        ([saved(tmp_path, "", "empty.g2o")], "has no EDGE_SE2"),
        ([saved(tmp_path, CHAIN, "plain.g2o.gz")], "not whole, gzipped text"),
        ([saved(tmp_path, f"EDGE_SE3:QUAT 0 1 1 0 0 0 0 0 0 {UNIT}", "zero.g2o")], "quaternion"),
        ([saved(tmp_path, CHAIN), other], "Give each robot its own ids"),
    ]:
        with pytest.raises(InputError, match=complaint):
            read_g2o(paths)
    assert "also an input" in optimize(other, "-o", other).output
