import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dail import InputError
from dail.datasets import read_recording
from dail.datasets.clock import at_one_rate
from dail.datasets.conversion import Columns, read_takes
from dail.scenarios.domains import open_domains
from dail.scenarios.file import load_scenario
from examples import LEARNER, write_scenario


def log(folder, rows, header="episode,time,observation_0,action_0", name="log.csv"):
    (folder / name).write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))
    return folder / name


def path_in(file):
    return next(read_recording(file).takes()).observations[:, 0].tolist()


@given(st.permutations(range(12)), st.sampled_from(["step", "Time (s)", "timestamp"]))
def test_rows_follow_their_clock(tmp_path_factory, order, clock):
    rows = [(0, t, 2 * t, 0) for t in order]
    file = log(tmp_path_factory.mktemp("log"), rows, f"episode,{clock},observation_0,action_0")
    assert path_in(file) == list(range(0, 24, 2))


@given(
    st.lists(
        st.lists(st.floats(-1e6, 1e6, width=32), min_size=2, max_size=2), min_size=2, max_size=9
    ),
    st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("\t", ","), (";", ".")]),
    st.sampled_from(["\n", "\r\n", "\n\n"]),
    st.sampled_from(["", "\ufeff", "A title\n"]),
)
def test_numbers_survive_any_way_of_saving(tmp_path_factory, table, marks, end, start):
    separator, mark = marks
    rows = [["7", *(f"{value:.6f}".replace(".", mark) for value in row)] for row in table]
    lines = map(separator.join, [["Episode", "Observation_0", "ACTION_0"], *rows])
    file = tmp_path_factory.mktemp("log") / "log.csv"
    file.write_bytes((start + end.join(lines)).encode())
    (take,) = read_recording(file).takes()
    np.testing.assert_allclose(np.hstack([take.observations, take.actions]), table, atol=1e-6)


def test_dates_are_a_clock(tmp_path):
    rows = [(0, f"2026-01-05 10:00:0{t}.5", t, 0) for t in (3, 1, 0, 2)]
    assert path_in(log(tmp_path, rows)) == [0, 1, 2, 3]


def test_dropped_rows_are_filled_and_a_pause_is_not(tmp_path):
    times = [0, 1, 2, 5, 6, 7, 8, 9, 60, 61]
    places = [0, 1, 2, 5, 6, 7, 8, 9, 10, 11]
    rows = [(0, t / 20, x, 0) for t, x in zip(times, places, strict=True)]
    assert path_in(log(tmp_path, rows)) == pytest.approx(range(12))


@pytest.mark.parametrize(
    ("times", "cause"), [([0, 1, 2, 3, 40, 41], "lacks 36 rows"), ([0, 1, 2, 0, 1], "0 twice")]
)
def test_a_clock_that_cannot_be_mended_is_named(refusal, tmp_path, times, cause):
    assert cause in refusal("inspect", log(tmp_path, [(0, t, t, 0) for t in times]))


def test_recordings_at_two_rates(tmp_path):
    slow = log(tmp_path, [(0, t / 10, t, 0) for t in range(5)], name="slow.csv")
    fast = log(tmp_path, [(0, t / 40, t / 4, 0) for t in range(17)])
    takes = at_one_rate(
        [*read_takes([slow], Columns()), *read_takes([fast], Columns())], may_thin=True
    )
    assert takes[0].observations.tolist() == takes[1].observations.tolist()
    with pytest.raises(InputError, match="4 times as fast"):
        read_takes([slow, fast], Columns())


def test_wide_tables_are_read_and_endless_lines_are_not(refusal, tmp_path):
    header = ",".join(["episode", *(f"observation_{n}" for n in range(9000)), "action_0"])
    file = log(tmp_path, [[0] * 9002] * 2, header)
    assert read_recording(file).summary()["observation_dim"] == 9000
    for rows in (0, 400):
        file = log(tmp_path, [(0, t, 0, 0) for t in range(rows)] + [["1" * 5_000_000]])
        assert "a line of over" in refusal("inspect", file)


def test_lengths_get_the_effectors_unit(tmp_path):
    units = ["m", "m", "mm", "mm", "cm", "cm"]
    header = "episode,action_0," + ",".join(f"observation_{n} ({u})" for n, u in enumerate(units))
    log(tmp_path, [(0, t % 2, 0.01 * t, 0, 50, 20, 8, 3) for t in range(20)], header)
    expert = """[expert]
        recordings = ["log.csv"]
        effector = "observation[0:2]"
        objects = ["observation[2:4]"]
        goal = "observation[4:6]"
    """
    with open_domains(load_scenario(write_scenario(tmp_path, expert + LEARNER))) as (shown, _):
        scene = shown.layout.scenes(shown.recordings[0].states[-1:])[0]
    np.testing.assert_allclose(scene, [[0.19, 0], [0.05, 0.02], [0.08, 0.03]], atol=1e-7)
    assert "mm to m" in shown.notes[0]


def test_d4rl_is_split_where_the_next_observation_is_another(tmp_path):
    paths = np.random.default_rng(0).normal(size=(4, 6, 2))
    with h5py.File(tmp_path / "d.hdf5", "w") as file:
        file["observations"] = paths[:, :-1].reshape(-1, 2)
        file["next_observations"] = paths[:, 1:].reshape(-1, 2)
        file["actions"] = np.zeros((20, 1))
    takes = read_takes([tmp_path / "d.hdf5"], Columns())
    np.testing.assert_array_equal([take.observations for take in takes], paths)


def test_files_with_other_keys_are_refused_by_name(tmp_path):
    for name, spare in (("monday", "accel"), ("tuesday", "wrench")):
        with h5py.File(tmp_path / f"{name}.hdf5", "w") as file:
            for key in ("obs/tip", f"obs/{spare}", "actions"):
                file[f"data/demo_0/{key}"] = np.zeros((5, 2))
    files = sorted(tmp_path.iterdir())
    with pytest.raises(InputError, match=r"tuesday.*columns\.keys"):
        read_takes(files, Columns())
    assert len(read_takes(files, Columns(keys=("tip",)))) == 2
