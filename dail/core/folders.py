"""Where a run folder keeps its policies, and the parts of each save group.

- `run.json`: the run's `identity` (scenario and settings that differ from the defaults), how to
  make its environments, digests of its `sources`, and of the `data files` that its code read, what
  was `copies found` to share, its `copies` and `workers`, under `projects` the way to its project
  folder, and `first release` if that release began it.
- `stages.json`: each finished stage: its name, a digest of its inputs, and its files.
- `results.json`: written last, so it marks a finished run.
- `chosen.json`: names the policy, from when that is stored until `results.json` is.
- `policies/NAME.safetensors`: one whole policy for each row of the table but `random` and `ik`; an
  expert that is only replayed has none.
- `expert/`, `learner/`: the save groups, a file for each fitted part (the alignment's lie in
  `learner/`), and each domain's episodes without rewards; for a wide observation, the chosen
  `columns`; where rotations are named, a few `rotation-starts`. Each round of rehearsal has its own
  numbered episodes, which `episodes-rehearsal` gathers at the end. An identified arm's `tracking`
  holds its joints' columns, chain and servo model. The expert's `tolerance` is for the forecast.
  `grounded` keeps a `body-model`, an `action-map`, any fine-tuned `gait`, and which episodes ended
  in a fall. A walker's `tracking` holds its model and gait, beside each round's
  `episodes-practice`.
- `perception.safetensors`: for a learner with cameras: their calibration, the arm's shape, and the
  objects' looks.
- `paths/`: the motion of the first evaluation episodes, for the diagnosis and for reports.
- `paths.png`: the expert's intended path beside the learner's real one.
- `curves.csv`, `tensorboard/`, `checkpoints/`: of `dail train`: `best` weights, and the `last` and
  `previous` full checkpoints.
- `expert-training/`, `proxy-training/`: such folders, where a transfer trained a policy.

To deploy a policy, `results.json`, `policies/` and any `perception.safetensors` are enough.
"""

from pathlib import Path

from dail.core.errors import InputError, unknown
from dail.core.storage import read_json

GROUPS = ("expert", "learner", "alignment")
ALIGNMENTS = ("gama", "anchored")  # the maps between two robots; all else is about one of them


def group_of(domain: str, part: str) -> str:
    """The group of the domain's module or data called `part`."""
    return "alignment" if domain == "learner" and part in ALIGNMENTS else domain


def part_file(folder: Path, group: str, part: str) -> Path:
    """An alignment's files lie among the learner's."""
    return folder / ("expert" if group == "expert" else "learner") / f"{part}.safetensors"


UNSTORED = ("random", "ik")  # rows of a table that have no policy file
CHOSEN = "chosen.json"  # names a run's policy until its table is written


def policy_file(folder: Path, method: str) -> Path:
    """Where a run folder keeps the policy of `method`."""
    return folder / "policies" / f"{method}.safetensors"


def policy_path(folder: Path, method: str | None = None) -> Path:
    """The existing file of `method`, or of the run's chosen method."""
    if method is None:
        records = [folder / name for name in ("results.json", CHOSEN) if (folder / name).is_file()]
        if not records:
            raise InputError(
                f"{folder} holds no finished run; give the --out of `dail train` or "
                "`dail transfer`, or run that command again to finish it"
            )
        method = str(read_json(records[0]).get("chosen"))
    stored = sorted(path.stem for path in (folder / "policies").glob("[!.]*.safetensors"))
    results = read_json(folder / "results.json") if (folder / "results.json").is_file() else {}
    if method not in [*stored, *UNSTORED] and method in results.get("success", ()):
        raise InputError(
            f"{policy_file(folder, method)} is missing; the command that made the run rebuilds it"
        )
    if method not in stored:
        raise unknown(f"policy in {folder}:", method, stored)
    return policy_file(folder, method)
