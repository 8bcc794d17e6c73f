"""The stages that methods share. Each is read from the run folder if it is there already."""

import copy
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from filelock import FileLock, Timeout

from dail.config import Settings
from dail.control.cartesian.study import Study, study_expert
from dail.controllers.behaviours import Acting, Behaviour, Play
from dail.controllers.interface import Controller
from dail.core.episodes import Episode, count_steps, load_motion, save_motion
from dail.core.folders import group_of, part_file
from dail.core.progress import show_wait
from dail.core.seeding import stream
from dail.core.startup import start_tensorflow
from dail.method_table import ENOUGH_TO_CLONE
from dail.sampling.sampler import Sampler
from dail.sampling.viewed import viewed
from dail.scenarios.domains import Domain

if TYPE_CHECKING:
    from dail.nn.placeholders import CompGraph

log = logging.getLogger(__name__)
Rng = np.random.Generator
EXPLORATION = 0.2
_EXAMPLES, _EXAMPLE_STEPS = 24, 1200  # of the expert's task, whichever comes first
_FEWEST_EXAMPLES = 6


@dataclass
class Workspace:
    """One transfer's inputs and its folder, which holds the save groups.

    Episodes leave here without rewards or successes, so no method can read them.
    """

    folder: Path
    settings: Settings
    expert: Domain
    learner: Domain
    expert_policy: Controller
    learner_budget: int  # steps of play and rehearsal
    expert_task_steps: int
    proxy_steps: int
    expert_is_cloned: bool = False  # from its recordings, less those that `hold_out` keeps back
    _loaded: dict[Path, list[Episode]] = field(default_factory=dict)
    covers_workspace: bool = False  # rehearsal tours all of it, and not only this task's part
    grounded_steps: int = 0  # the learner steps of a method for the same body
    arms: dict[str, Any] = field(default_factory=dict)  # as identified, by the domain's name
    trainers: dict[str, Any] = field(default_factory=dict)  # that hold a compiled loop, by name
    scratch: Path | None = None  # a folder, while other processes work on the same run

    @property
    def has_few_demonstrations(self) -> bool:
        """Whether the expert is only recordings, and too few for a good clone."""
        return self.expert_is_cloned and len(self.expert.recordings) < ENOUGH_TO_CLONE

    def path(self, domain: Domain, name: str) -> Path:
        """The file of the part called `name` in the domain's save group."""
        return part_file(self.folder, group_of(domain.name, name), name)

    @contextmanager
    def making(self, path: Path) -> Iterator[None]:
        """Within this, no other process makes the part at `path`. It waits for one that is."""
        if self.scratch is None:
            yield
            return
        lock = FileLock(self.scratch / f"{path.parent.name}-{path.stem}")

        def is_ours_within(seconds: float) -> bool:
            with suppress(Timeout):
                lock.acquire(seconds)
            return lock.is_locked

        show_wait(is_ours_within, "on other cores")
        try:
            yield
        finally:
            lock.release()

    def episodes(
        self, domain: Domain, name: str, collect: Callable[[Rng], list[Episode]]
    ) -> list[Episode]:
        """The domain's stored episodes called `name`; `collect` makes them the first time."""
        path = self.path(domain, f"episodes-{name}")
        with self.making(path):
            if not path.exists():
                found = collect(stream(self.settings.seed, domain.name, "collect", name))
                save_motion(path, viewed(found, domain.poses and domain.poses.undo))
        if path not in self._loaded:
            self._loaded[path] = viewed(load_motion(path), domain.poses)
        return self._loaded[path]

    def fitted(self, domain: Domain, name: str, module: Any, fit: Callable[[Rng], Any]) -> Any:
        """Restore `module`, or `fit` and save it. Returns the notes that `fit` returned."""
        from dail.nn.groups import SaveGroup

        group = SaveGroup(group_of(domain.name, name), {name: module})
        with self.making(path := self.path(domain, name)):
            if not path.exists():
                log.info("fitting the %s's %s", domain.name, name)
                notes = fit(self.fitting_stream(domain, name))
                group.save(self.folder, notes=notes)
        return group.restore(self.folder, name)[name]

    def fitting_stream(self, domain: Domain, name: str) -> Rng:
        """What `fitted` hands to the `fit` of that part."""
        return stream(self.settings.seed, domain.name, "fit", name)

    def build(self, *, is_transfer: bool) -> "CompGraph":
        """The graph over the proxy task; the target task's policy is swapped in when acting."""
        start_tensorflow()
        from dail.maps.compgraph import build_compgraph
        from dail.nn.placeholders import shapes_of

        env = {
            domain.name: shapes_of(domain.proxy_layout.spec) | {"layout": domain.layout}
            for domain in (self.expert, self.learner)
        }
        settings = self.settings.model_copy(update={"network": None})  # that is the expert's
        return build_compgraph(settings, env, "ddpg", is_transfer)

    @cached_property
    def compgraph(self) -> "CompGraph":
        """Both domains' own networks, all trainable."""
        return self.build(is_transfer=False)

    @cached_property
    def transfer_graph(self) -> "CompGraph":
        """With the maps, and a frozen expert to restore the earlier stages into."""
        return self.build(is_transfer=True)

    def play(self, domain: Domain, steps: int) -> list[Episode]:
        """Random episodes; recordings stand in for them."""
        return domain.recordings or self.episodes(
            domain,
            "play",
            lambda rng: collect_short(domain.live, Play(domain.spec.action_dim), steps, rng),
        )

    @cached_property
    def expert_play(self) -> list[Episode]:
        """The expert's random episodes."""
        return self.play(self.expert, self.settings.data.expert_play)

    @cached_property
    def demonstrations(self) -> list[Episode]:
        """The expert on its target task, with noise, so that its models cover small mistakes."""
        behaviour, steps = Acting(self.expert_policy, EXPLORATION), self.expert_task_steps
        return self.expert.recordings or self.episodes(
            self.expert, "task", lambda rng: self.expert.live.steps(behaviour, steps, rng)
        )

    @cached_property
    def examples(self) -> list[Episode]:
        """A few episodes of the expert's task, without noise, each up to its first success."""

        def collect(rng: Rng) -> list[Episode]:
            behaviour, found = Acting(self.expert_policy), []  # type: ignore[var-annotated]
            while len(found) < (
                _EXAMPLES if count_steps(found) < _EXAMPLE_STEPS else _FEWEST_EXAMPLES
            ):
                found += self.expert.live.episodes(behaviour, 1, rng, until_success=True)
            return found

        return self.expert.recordings or self.episodes(self.expert, "examples", collect)

    @cached_property
    def study(self) -> Study | str:
        """What the expert's actions mean, or why they are not steps of its effector."""
        return study_expert(self)

    def at_home(self) -> "Workspace":
        """The same stages, with the expert's own robot as the learner."""
        home = copy.copy(self)
        home.learner = self.expert
        return home

    @cached_property
    def expert_paths(self) -> list[np.ndarray]:
        """Where the expert's effector goes on the target task, and how it turns."""
        pose = self.expert.layout.pose
        return [pose(episode.states) for episode in self.demonstrations]


Stage = Callable[[Workspace], Any]  # for another process, it and its result must pickle


def short_horizon(sampler: Sampler) -> int:
    """Short episodes see many start poses; a long horizon suggests short steps, which need more."""
    return min(sampler.spec.step_limit, int(np.clip(sampler.spec.horizon // 2, 50, 200)))


def collect_short(sampler: Sampler, behaviour: Behaviour, steps: int, rng: Rng) -> list[Episode]:
    """`steps` steps of `behaviour`, in episodes of `short_horizon`."""
    return sampler.steps(behaviour, steps, rng, horizon=short_horizon(sampler))
