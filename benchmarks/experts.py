"""One table of finished runs of `dail train`: what each took, and how well it does."""

from pathlib import Path

import pandas as pd
import tyro

from dail.core.storage import read_json


def row_of(run: Path) -> dict:
    results = read_json(run / "results.json")
    score = results["success"]["expert"]
    return {
        "run": run.name,
        "environment": results["scenario"],
        "steps": f"{results['steps']:,}",
        "minutes": f"{results['seconds'] / 60:.1f}",
        "success": "" if score["rate"] is None else f"{score['rate']:.3f}",
        "return": f"{score['mean_return']:,.0f}",
    }


def main(runs: tyro.conf.Positional[list[Path]]) -> None:
    print(pd.DataFrame(map(row_of, runs)).to_markdown(index=False, disable_numparse=True))


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
