import pandas as pd
import pytest

from dail.core.storage import write_json


def store(folder, scenario, seed, rate):
    rows = {"expert": {"rate": 0.8, "episodes": 10}, "shadow": {"rate": rate, "episodes": 10}}
    results = {
        "scenario": scenario,
        "seed": seed,
        "seconds": 1,
        "chosen": "shadow",
        "success": rows,
    }
    write_json(
        folder / f"run-{seed}" / "results.json", results | {"steps_by_method": {"shadow": 500}}
    )


def test_means_worst_seeds_and_intervals(dail, tmp_path):
    for seed, rate in enumerate([0.2, 0.6, 0.4]):
        store(tmp_path, "push", seed, rate)
    assert "shadow" in dail("report", tmp_path)
    row = pd.read_csv(tmp_path / "report" / "summary.csv").set_index("method").loc["shadow"]
    assert list(row[["seeds", "mean", "worst", "of_expert"]]) == pytest.approx([3, 0.4, 0.2, 0.5])
    assert 0.2 <= row["low"] < 0.4 < row["high"] <= 0.6
    assert {"report.md", "success.png", "steps.png"} <= {
        p.name for p in (tmp_path / "report").iterdir()
    }


def test_names_stay_text_and_no_report_is_overwritten(dail, refusal, tmp_path):
    store(tmp_path, "=cmd|<b>$_$", 0, 1.0)
    dail("report", tmp_path)
    assert pd.read_csv(tmp_path / "report" / "runs.csv")["scenario"][0] == "'=cmd|<b>$_$"
    assert r"=cmd\|\<b\>" in (tmp_path / "report" / "report.md").read_text()
    assert "report-2" in dail("report", tmp_path)
    assert "not an empty folder" in refusal("report", tmp_path, "--out", tmp_path / "report")
