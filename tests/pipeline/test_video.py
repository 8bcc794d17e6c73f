import imageio.v3 as iio
import pytest

from dail.cli import main
from dail.core.locations import DATA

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
