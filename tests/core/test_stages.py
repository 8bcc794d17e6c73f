import pytest

from dail.core.stages import Stages
from dail.core.storage import save_arrays


def writer(stages, name, calls):
    def write():
        calls.append(name)
        save_arrays(stages.path(name), {})

    return write


def test_a_stage_is_made_once_and_again_if_an_output_is_lost(tmp_path):
    stages, calls = Stages(tmp_path, "a"), []
    stages.begin()

    def both():
        writer(stages, "learner/trial", calls)()
        writer(stages, "learner/lags", calls)()

    for _ in range(2):
        stages.make("learner/trial", both, also=["learner/lags"])
    assert calls == ["learner/trial", "learner/lags"]
    stages.path("learner/lags").unlink()
    assert stages.outputs("learner/") == ["learner/trial"]
    stages.make("learner/trial", both, also=["learner/lags"])
    assert len(calls) == 4


def test_a_file_of_a_stage_that_did_not_finish_does_not_count(tmp_path):
    stages = Stages(tmp_path, "a")
    stages.begin()
    with pytest.raises(ZeroDivisionError):
        stages.make("expert/play", lambda: (writer(stages, "expert/play", [])(), 1 / 0))
    assert stages.path("expert/play").exists() and not stages.has("expert/play")


def test_a_stage_remembers_its_inputs(tmp_path):
    before = Stages(tmp_path, "a")
    before.make("expert/play", writer(before, "expert/play", []))
    assert not before.predate_inputs() and Stages(tmp_path, "b").predate_inputs()
