import imageio.v3 as iio
import pytest

from dail.cli import main
from dail.core.locations import DATA
from examples import TINY, flags

COMMAND = ["evaluate", str(DATA / "experts" / "reach-2"), "--episodes", "1", "--video"]


@pytest.mark.parametrize("name", ["arm.gif", "arm.mp4"])
def test_a_video_shows_the_arm_moving(tmp_path, capsys, name):
    if main([*COMMAND, str(tmp_path / name)]):
        assert "MUJOCO_GL" in capsys.readouterr().err
        pytest.skip("no OpenGL here")
    frames = iio.imread(tmp_path / name)
    assert frames.shape[1:3] == (288, 288)
    assert (frames[0] != frames[-1]).mean() > 0.005


def test_without_opengl_the_message_says_what_to_set(refusal, tmp_path, monkeypatch):
    monkeypatch.setenv("MUJOCO_GL", "disable")
    assert "MUJOCO_GL=egl" in refusal(*COMMAND, tmp_path / "arm.gif")
    assert not list(tmp_path.iterdir())


def test_a_transfer_refuses_a_bad_video_name_before_any_work(refusal, tmp_path):
    line = refusal("transfer", "v-r2r", "--out", tmp_path / "run", "--video", tmp_path / "a.avi")
    assert ".gif or .mp4" in line and not list(tmp_path.iterdir())


@pytest.mark.slow
@pytest.mark.long
def test_a_transfer_outlives_a_missing_opengl_and_never_overwrites(tmp_path, monkeypatch, capsys):
    path = tmp_path / "both.gif"
    command = ["transfer", "fetch-reach", "--method", "direct", *flags(TINY), "--no-baselines"]
    command += ["--spare-cores", "0", "--out", str(tmp_path / "run"), "--video", str(path)]
    with monkeypatch.context() as patch:
        patch.setenv("MUJOCO_GL", "disable")
        assert main(command) == 0 and not path.exists()
    assert "warning: no video" in capsys.readouterr().err
    path.write_text("mine")
    assert main(command) == 0 and path.read_text() == "mine"
