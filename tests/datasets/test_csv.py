import numpy as np
import pytest

from dail.datasets import csv, read_recording

NAMES = ["episode", *sorted(f"observation_{index}" for index in range(11)), "action_0", "reward"]
ROWS = [
    [episode, *(step + int(name[12:]) + 0.5 for name in NAMES[1:12]), -0.25, 1]
    for episode in (0, 1)
    for step in range(3)
]
CLEAN = "".join(",".join(map(str, row)) + "\n" for row in [NAMES, *ROWS])
SAVED = {
    "clean": CLEAN,
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "upper case": CLEAN.upper(),
    "empty rows": CLEAN.replace("\n", "\n\n" + "," * 13 + "\n"),
    "title": "Pushing, in the lab\n\n" + CLEAN,
    "quoted decimal commas": '"'
    + CLEAN.replace(",", '","').replace(".", ",").replace("\n", '"\n"')[:-1],
    "spaces": CLEAN.replace(",", " , "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
}


def saved(folder, text):
    (folder / "log.csv").write_bytes(text.encode())
    return folder / "log.csv"


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
@pytest.mark.parametrize("cells", [30, 10**6])
def test_any_way_of_saving_reads_the_same(tmp_path, monkeypatch, text, cells):
    monkeypatch.setattr(csv, "_CELLS_AT_ONCE", cells)
    takes = list(read_recording(saved(tmp_path, text)).takes())
    assert [take.name for take in takes] == ["0", "1"]
    np.testing.assert_array_equal(
        takes[1].observations, np.arange(3)[:, None] + np.arange(11) + 0.5
    )
    assert takes[1].actions.tolist() == [[-0.25]] * 3


def test_a_last_row_without_an_action_is_the_final_state(tmp_path):
    (take,) = read_recording(
        saved(tmp_path, "episode,observation_0,action_0\na,1,2\na,3,\n")
    ).takes()
    assert (take.observations.tolist(), take.actions.tolist()) == ([[1], [3]], [[2]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("episode", "run"), "no header row"),
        (CLEAN.replace("observation_4", "speed"), "observation_4 is missing"),
        (CLEAN.replace("observation_4", "observation_3"), "observation_3 appears twice"),
        (CLEAN.replace("12.5", "12 cm"), "line 4, episode 0: observation_10 is '12 cm'"),
        (CLEAN.replace("12.5", '"1,000.5"'), "observation_10 is '1,000.5'"),
        (CLEAN.replace("12.5", "nan"), "episode 0's observations hold a NaN"),
        (CLEAN[:-30], "episode 1's observations hold a NaN, infinite or missing value"),
        (CLEAN + CLEAN.splitlines()[1], "episode 0 starts again on line 8"),
        (CLEAN.replace(".", ","), "more cells than the header"),
        (CLEAN.splitlines()[0], "no episodes"),
    ],
    ids=lambda value: value[-20:],
)
def test_faults_are_named(refusal, tmp_path, text, cause):
    assert cause in refusal("inspect", saved(tmp_path, text))
