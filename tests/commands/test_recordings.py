"""`dail describe` and `dail inspect --plot` on a recording."""

import json
import tomllib

import imageio.v3 as iio
import numpy as np
import pandas as pd
from shipped import TURNED, raw_states, stacking


def test_a_draft_names_the_parts_of_a_stored_model(dail, tmp_path):
    table = tomllib.loads(dail("describe", raw_states(tmp_path / "demo.hdf5", [0], TURNED)))
    assert table["effector"] == {"position": "site/grip", "turn_degrees": 90}
    assert table["objects"] == ["body/cube", "body/base"]
    assert table["gripper"]["columns"] == "joint/left, joint/right"
    assert table["gripper"]["width"] == 0.08


def flat(path, idle=0):
    takes = [np.hstack(stacking(seed)) for seed in range(6)]
    takes[:idle] = [np.tile(each[0], (len(each), 1)) for each in takes[:idle]]
    rows = [
        pd.DataFrame(e).add_prefix("observation_").assign(episode=n) for n, e in enumerate(takes)
    ]
    pd.concat(rows).assign(action_0=lambda table: table.index % 2).to_csv(path, index=False)
    return path


def test_a_draft_finds_them_among_plain_columns(dail, tmp_path):
    table = tomllib.loads(dail("describe", flat(tmp_path / "shown.csv")))
    assert table["effector"] == "observation[0:3]"
    assert table["objects"] == ["observation[4:7]", "observation[7:10]"]
    assert table["gripper"]["columns"] == "observation[3]"


def test_the_plot_shows_the_cuts_and_is_not_overwritten(dail, refusal, tmp_path):
    shown, picture = flat(tmp_path / "$hown$.csv", idle=1), tmp_path / "cuts.png"
    found = json.loads(dail("inspect", shown, "--plot", picture, "--json"))
    assert (found["episodes"], found["demonstrations"]) == (6, 5)
    assert found["anchors"] == ["object 1", "object 2"]
    assert found["left_out"] == {f"{shown}: episode 0": "the hand hardly moves"}
    assert iio.imread(picture).std() > 10
    assert "exists already" in refusal("inspect", shown, "--plot", picture)
    assert "no recording at" in refusal("describe", tmp_path / "gone.hdf5")
