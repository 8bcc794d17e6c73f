"""How well the forecast foretold the transfers in these folders of runs."""

import json
from pathlib import Path

import pandas as pd
import tyro


def main(folders: tyro.conf.Positional[list[Path]]) -> None:
    rows = []
    for file in (each for folder in folders for each in folder.glob("*/results.json")):
        results = json.loads(file.read_text())
        diagnosis = results["diagnosis"]
        rows.append(
            {
                "success": results["success"][results["chosen"]]["rate"],
                "by the forecast": diagnosis["forecast"]["follows"]
                > diagnosis["forecast"]["tolerated"],
                "by any warning": bool(diagnosis["warnings"]),
            }
        )
    runs = pd.DataFrame(rows)
    success = runs.pop("success")
    groups = {"under 0.5": runs[success < 0.5], "over 0.9": runs[success > 0.9]}
    table = {name: {"transfers": len(each), **each.sum()} for name, each in groups.items()}
    print(pd.DataFrame(table).T.rename_axis("success").to_markdown())


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
