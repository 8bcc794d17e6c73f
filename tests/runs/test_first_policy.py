import pytest

import dail
from dail.runs.transfer.baselines import STORED_BASELINES
from examples import TINY


@pytest.mark.slow
def test_the_policy_loads_before_any_baseline_is_fitted_and_scoring_stops(tmp_path, monkeypatch):
    def interrupt(data):
        raise KeyboardInterrupt

    given = {key: each for key, each in TINY.items() if key != "episodes"}
    given |= {"method": "shadow", "only_baselines": ["straight"]}
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setitem(STORED_BASELINES, "straight", interrupt)
        dail.transfer("reach-embodiment", tmp_path, **given)
    assert dail.load_policy(tmp_path).spec.action_dim == 2
    assert not (tmp_path / "results.json").exists()

    for asked, count in (({}, 40), ({"episodes": 200}, 200)):
        rows = dail.transfer("reach-embodiment", tmp_path, **given, **asked)["success"]
        assert (rows["expert"]["rate"], rows["expert"]["episodes"]) == (1, count)
