"""A transfer's domains with their rotations as matrices, from first states that the run keeps."""

from pathlib import Path

import numpy as np

from dail.config import Settings
from dail.core.seeding import stream
from dail.core.storage import load_arrays, save_arrays
from dail.scenarios.domains import Domain
from dail.scenarios.posing import STARTS, posed_pair


def posed(
    expert: Domain,
    learner: Domain,
    settings: Settings,
    folder: Path | None = None,
    keep: bool = True,
) -> tuple[Domain, Domain]:
    """`posed_pair`. A reset can be slow, so first states are read from `folder`, or kept there."""

    def starts(domain: Domain) -> np.ndarray:
        path = folder and folder / domain.name / "rotation-starts.safetensors"
        if path and path.exists():
            return load_arrays(path)[0]["states"]
        count = STARTS if domain is expert else 1  # only an expert is told rotations in its format
        states = domain.starts(count, stream(settings.seed, domain.name, "rotations"))
        if path and keep:
            save_arrays(path, {"states": states})
        return states

    return posed_pair(expert, learner, starts, settings.rotations)
