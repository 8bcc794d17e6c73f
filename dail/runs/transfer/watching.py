"""An expert that needs images is run at home, and what it does there stands for it."""

import logging
from dataclasses import replace
from pathlib import Path

from dail.controllers.interface import Controller
from dail.controllers.storage import script_sources
from dail.core.episodes import load_motion, save_motion
from dail.core.errors import InputError
from dail.core.folders import part_file
from dail.core.seeding import stream
from dail.core.storage import load_arrays
from dail.evaluation.scores import score_in, unsolved_episodes
from dail.experts.camera_policy import behaviour_of, needs_images
from dail.scenarios.domains import Domain
from dail.scenarios.recorded import Label

log = logging.getLogger(__name__)

_EPISODES = 50


def watched(
    expert: Domain,
    policy: Controller | None,
    seed: int,
    folder: Path | None = None,
    count: int = _EPISODES,
) -> tuple[Domain, Controller | None]:
    """Both as they are; or for such a `policy`, an expert with its successes as recordings.

    A run in `folder` keeps its first `count` episodes.
    """
    if not (policy and needs_images(policy, expert.sampler)):
        return expert, policy
    if folder and _file(folder).exists():
        shown, score = load_motion(_file(folder)), load_arrays(_file(folder))[1]
    else:
        log.info("the expert needs its images, so it is run at home")
        sampler = expert.live
        episodes = unsolved_episodes(
            sampler, behaviour_of(policy, sampler), count, stream(seed, "evaluation")
        )
        score = score_in(sampler, episodes)
        shown = [e.motion_only() for e in episodes if e.successes is None or e.successes[-1]]
        if not shown:
            raise InputError(
                f"the expert fails in all of {len(episodes)} episodes at home; see that its `env` "
                "gives the images that it was trained on"
            )
    note = f"the expert needs its images, so {len(shown)} of its episodes at home stand for it"
    return replace(
        expert,
        recordings=shown,
        labels=[Label(f"episode {index} at home", False) for index in range(len(shown))],
        sources=expert.sources | script_sources(policy),
        notes=[*expert.notes, note],
        score=score,
    ), None


def keep_watched(expert: Domain, folder: Path) -> None:
    """Store what `watched` gave, if anything."""
    if expert.score and not _file(folder).exists():
        save_motion(_file(folder), expert.recordings, expert.score)


def _file(folder: Path) -> Path:
    return part_file(folder, "expert", "episodes-watched")
