import numpy as np
import pytest

from dail.datasets import csv_cells, read_recording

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
    "a quoted title of several lines": '"Pushing, episode\nby episode\n"\n' + CLEAN,
    "units in the header": CLEAN.replace("_1,", "_1 (m),").replace("reward", "Reward [pts]"),
    "indices in brackets": CLEAN.replace("_4,", "[4],"),
    "a total and a footnote": CLEAN + "Total" + ",1673" * 13 + "\nLogged on Monday\n",
    "notes": CLEAN.replace("\n", ',a 3" cube\n')
    .replace('a 3" cube', '"a,\nb"', 3)
    .replace('"a,\nb"', "notes", 1),
    "a row of units": CLEAN.replace("\n", "\n-" + ",m" * 11 + ",N m,-\n", 1),
    "negatives in brackets": CLEAN.replace("-0.25", "(0.25)"),
    "trailing minus": CLEAN.replace("-0.25", "0.25-"),
    "spaces": CLEAN.replace(",", " , "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
}


def saved(folder, text):
    (folder / "log.csv").write_bytes(text.encode())
    return folder / "log.csv"


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
@pytest.mark.parametrize("cells", [30, 10**6])
def test_any_way_of_saving_reads_the_same(tmp_path, monkeypatch, text, cells):
    monkeypatch.setattr(csv_cells, "_CELLS_AT_ONCE", cells)
    takes = list(read_recording(saved(tmp_path, text)).takes())
    assert [take.name for take in takes] == ["0", "1"]
    np.testing.assert_array_equal(
        takes[1].observations, np.arange(3)[:, None] + np.arange(11) + 0.5
    )
    assert takes[1].actions.tolist() == [[-0.25]] * 3


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ('"1,020",0.5', [1020, 0.5]),
        ('1.020,"0,5"', [1020, 0.5]),
        ('1 020,"1,000.5"', [1020, 1000.5]),
    ],
)
def test_thousands_are_read_once_the_decimal_mark_is_known(tmp_path, cells, values):
    (take,) = read_recording(saved(tmp_path, f"episode,observation_0,action_0\n0,{cells}")).takes()
    assert [take.observations.item(), take.actions.item()] == values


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
        (CLEAN.replace("12.5", '"1,250"'), "observation_10 is '1,250'"),
        (CLEAN.replace("12.5", "nan"), "line 4, episode 0: observation_10 is NaN"),
        (CLEAN[:-30], "line 7, episode 1: observation_5 is NaN, infinite or missing"),
        (CLEAN + CLEAN.splitlines()[1], "episode 0 starts again on line 8"),
        (CLEAN.replace(".", ","), "more cells than the header"),
        (CLEAN.splitlines()[0], "no episodes"),
        (CLEAN.replace("\n1,", "\n0" + ",nan" * 13 + "\n1,", 1), "line 5, episode 0"),
        (CLEAN + ("2" + "," * 13 + "\n") * 3, "line 8, episode 2"),
        (CLEAN + "nan," * 13 + "nan\n", "line 8"),
        (CLEAN.replace("\n", ",x\n").replace("1,x", '1,"x', 1), "line 2 opens a quote"),
        (CLEAN.replace("\n", ",x\n").replace("1,x", '1,"x', 2), "line 2 opens a quote"),
        (
            'episode,observation_0,action_0\n0,980,1\n0,"1,020",1\n',
            "line 3, episode 0: observation_0 is '1,020'",
        ),
        ("episode;observation_0;action_0\n0;980;1\n0;1.020;1\n", "may not be thousands"),
        (CLEAN.replace("observation_10", "observation_10_mm"), "call it observation_10"),
    ],
    ids=lambda value: value[-20:],
)
def test_faults_are_named(refusal, tmp_path, text, cause):
    assert cause in refusal("inspect", saved(tmp_path, text))


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
def test_another_encoding_is_refused_and_merges_no_episodes(refusal, tmp_path, encoding):
    text = "episode,observation_0,action_0\n" + "".join(f"{n},1,2\n{n},3,4\n" for n in "éè")
    (tmp_path / "log.csv").write_text(text, encoding)
    assert "save it as CSV UTF-8" in refusal("inspect", tmp_path / "log.csv")
