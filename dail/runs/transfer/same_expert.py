"""One expert, many learners: taking over what another run found out about the expert."""

from pathlib import Path
from typing import Any

from dail.core import runs
from dail.core.folders import policy_file
from dail.core.stages import Stages
from dail.core.storage import read_json, write_bytes

# Parts that owe nothing to the learner.
_OWN = ("expert/episodes", "expert/body-model", "expert/tolerance")
_LEARNERS = ("learner_steps", "finetune")  # settings that have no bearing on the expert


def copy_expert(source: Path, stages: Stages) -> dict[str, Any]:
    """Copy the expert's episodes and policy, and return results that hold only its row.

    Nothing is copied unless both runs have one expert, with the same settings and sources.
    """
    folder = stages.folder
    if not (source / runs.RESULTS).is_file() or _expert_of(source) != _expert_of(folder):
        return {}
    theirs = Stages(source)
    for output in theirs.outputs("expert/"):
        if output.startswith(_OWN):
            stages.borrow(theirs, output)
    files = [policy_file(source, "expert"), source / runs.PATHS / "expert.safetensors"]
    for file in files:
        if file.exists() and not (target := folder / file.relative_to(source)).exists():
            write_bytes(target, file.read_bytes())
    rows = read_json(source / runs.RESULTS)["success"]
    return {"success": {name: row for name, row in rows.items() if name == "expert"}}


def _expert_of(folder: Path) -> list[Any]:
    """All that decides the expert's episodes. Rotations are posed only if the learner has them."""
    run = runs.read_run(folder)
    identity = run["identity"]
    learner = run["identity"].get("domains", {}).get("learner", {})
    settings = identity.get("settings", {})
    grounded = {k: v for k, v in settings.get("grounded", {}).items() if k not in _LEARNERS}
    return [
        {k: v for k, v in settings.items() if k not in _LEARNERS} | {"grounded": grounded},
        *(identity.get(key) for key in ("expert's checksum", "recordings' checksum")),
        identity.get("domains", {}).get("expert"),
        [learner[key] for key in ("effector", "objects") if "rotation" in str(learner.get(key))],
        run.get("copies"),
        run.get(runs.DATA_FILES, {}),
        {name: each for name, each in run.get("sources", {}).items() if "expert" in name},
    ]
