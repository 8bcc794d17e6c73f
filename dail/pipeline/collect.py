"""`dail collect`: a policy's episodes as a Minari dataset."""

import tempfile
from pathlib import Path

from dail.core.episodes import count_steps
from dail.core.errors import InputError
from dail.core.seeding import stream
from dail.core.storage import PARTIAL, require_new
from dail.datasets import minari
from dail.pipeline.stored import Subject
from dail.policies.behaviours import Acting, Behaviour, Play, Uniform
from dail.policies.stochastic import Stochastic


def collect(
    subject: Subject, out: Path, episodes: int, seed: int, workers: int, noise: float, play: bool
) -> int:
    """Record `episodes` and return their steps. A stochastic policy samples its actions."""
    require_new(out)
    spec, controller = subject.spec, subject.controller
    if noise < 0 or (noise and spec.choices):
        raise InputError("--noise must be 0 or more, and needs continuous actions")
    behaviour: Behaviour = Acting(controller, noise)
    if play:
        behaviour = Uniform(1, spec.choices) if spec.choices else Play(spec.action_dim)
    elif isinstance(controller, Stochastic) and not noise:
        behaviour = controller
    out.parent.mkdir(parents=True, exist_ok=True)
    with (
        subject.sampler(workers) as sampler,
        tempfile.TemporaryDirectory(prefix=PARTIAL, dir=out.parent) as scratch,
    ):
        recorded = sampler.episodes(behaviour, episodes, stream(seed, "collect"))
        dataset = Path(scratch) / "dataset"
        dataset.mkdir()
        minari.write(dataset, out.name, sampler.batch.env, sampler.spec, recorded)
        dataset.rename(out)
    return count_steps(recorded)
