"""A scenario's two domains, opened and checked."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dail.core.episodes import Episode, count_steps
from dail.core.errors import InputError
from dail.core.specs import Spec
from dail.datasets.conversion import infer_spec, read_takes, to_episodes
from dail.envs.making import Recipe, require_goal_task
from dail.envs.proxy import reach_spec
from dail.experts.scripted import Scripted
from dail.policies.network import Controller
from dail.policies.policy import policy_path
from dail.policies.store import load_controller
from dail.sampling.sampler import Sampler
from dail.scenarios.file import DomainFile, Scenario
from dail.scenarios.layout import Layout, check_pair

LEAST_STEPS = 300  # no model can be fitted on fewer


@dataclass(frozen=True)
class Domain:
    """A robot in its world. It has an environment, recordings, or both."""

    name: str
    layout: Layout
    recipe: Recipe | None
    sampler: Sampler | None
    proxy_sampler: Sampler | None  # of the `proxy` environment, where one is named
    recordings: list[Episode]

    @property
    def spec(self) -> Spec:
        """Its shapes and bounds."""
        return self.layout.spec

    @property
    def live(self) -> Sampler:
        """Its sampler; an error if it has only recordings."""
        if self.sampler is None:
            raise InputError(f"[{self.name}] has only recordings, and this needs an `env`")
        return self.sampler

    @property
    def proxy_layout(self) -> Layout:
        """Its layout on the proxy task."""
        if self.proxy_sampler:
            return self.layout.for_proxy(self.proxy_sampler.spec)
        return self.layout.for_proxy(reach_spec(self.spec, self.layout.effector_columns))


@contextmanager
def blaming(scenario: Scenario, section: str = "") -> Iterator[None]:
    """Say where in the scenario a mistake is."""
    try:
        yield
    except InputError as error:
        where = f"[{section}] " if section else ""
        raise InputError(f"{where}{error} ({scenario.path.name})") from error


@contextmanager
def open_domains(scenario: Scenario, copies: int = 8) -> Iterator[tuple[Domain, Domain]]:
    """The expert and the learner. No environment has been stepped yet."""
    with ExitStack() as stack:
        with blaming(scenario, "expert"):
            expert = _open(scenario.expert, scenario, copies, stack, None)
        with blaming(scenario, "learner"):
            learner = _open(scenario.learner, scenario, copies, stack, expert.layout)
        with blaming(scenario):
            check_pair(expert.layout, learner.layout)
        yield expert, learner


def _open(
    file: DomainFile, scenario: Scenario, copies: int, stack: ExitStack, expert: Layout | None
) -> Domain:
    """`expert` is given for the learner, which takes its sizes where it has none of its own."""

    def sample(recipe: Recipe) -> Sampler:
        sampler = stack.enter_context(Sampler.of(recipe, copies))
        require_goal_task(sampler.spec, recipe.name)
        return sampler

    recipe = _recipe(file, scenario, expert)
    sampler = sample(recipe) if recipe else None
    if sampler and file.mjcf:
        columns = sampler.batch.env.get_wrapper_attr("columns")(file.gripper, file.joints)
        file = file.model_copy(update=columns)
    if sampler and sampler.spec.sees_pixels:
        if (
            not expert
            or file.model_fields_set - {"env", "kwargs", "frame", "effector"}
            or file.effector != "achieved_goal"
        ):
            raise InputError(
                "has images as its observation, which only a learner with no keys but env, kwargs "
                "and frame may have; its achieved goal must be its effector"
            )
        file = file.model_copy(update={"robot": ()})
    if file.recordings:
        layout, recordings = _recorded(file, scenario, sampler.spec if sampler else None, expert)
    elif sampler:
        layout, recordings = Layout.parse(file, sampler.spec, sampler.name.rpartition(":")[2]), []
    else:
        raise InputError("needs one of the keys env, mjcf and recordings")
    proxy = (
        sample(Recipe(file.proxy, file.kwargs, str(scenario.path.parent))) if file.proxy else None
    )
    if proxy:
        found = (proxy.spec.observation_dim, proxy.spec.action_dim, proxy.spec.goal_dim)
        wanted = (layout.spec.observation_dim, layout.spec.action_dim, layout.position_dim)
        if found != wanted:
            raise InputError(
                f"proxy = {file.proxy!r} has {found} observation, action and goal columns, not "
                f"{wanted}; it must be the same robot, with the effector as its achieved goal"
            )
    return Domain("learner" if expert else "expert", layout, recipe, sampler, proxy, recordings)


def _recipe(file: DomainFile, scenario: Scenario, expert: Layout | None) -> Recipe | None:
    folder = str(scenario.path.parent)
    if file.mjcf is None:
        return None if file.env is None else Recipe(file.env, file.kwargs, folder)
    if file.env:
        raise InputError("has both env and mjcf; keep one")
    kwargs: dict[str, Any] = {"dimensions": expert.position_dim} if expert else {}
    kwargs |= {"path": str(scenario.resolve(file.mjcf)), "effector": file.effector}
    return Recipe("dail/Mjcf-v0", kwargs | {"objects": list(file.objects)} | file.kwargs, folder)


def _recorded(
    file: DomainFile, scenario: Scenario, spec: Spec | None, expert: Layout | None
) -> tuple[Layout, list[Episode]]:
    takes = read_takes([scenario.resolve(path) for path in file.recordings], file.columns)
    # A learner's play log needs only the goal columns that the scenario points at.
    needed = ["achieved_goal", "desired_goal"]
    if expert:
        needed = needed[
            : any("achieved" in text.lower() for text in (file.effector, *file.objects))
        ]
    for key in needed:
        for take in takes:
            if getattr(take, key.removesuffix("_goal")) is None:
                raise InputError(
                    f"{take.name} has no {key}; say where it is, as in "
                    f'columns.{key} = "observation[0:2]"'
                )
    spec = spec or infer_spec(takes, expert.spec.goal_dim if expert else 0)
    episodes = [episode.motion_only() for episode in to_episodes(takes, spec)]
    if count_steps(episodes) < LEAST_STEPS:
        raise InputError(
            f"its recordings hold {count_steps(episodes)} steps; record {LEAST_STEPS} or more"
        )
    return Layout.parse(file, spec, "the recording"), episodes


def named_policy(scenario: Scenario, expert: Domain) -> Controller | None:
    """The expert's `policy`, tried on one state; None if the scenario names none."""
    text, spec = scenario.expert.policy, expert.spec
    if text is None:
        return None
    with blaming(scenario, "expert"):
        folder = scenario.resolve(text)
        if ":" in text and not folder.exists() and not Path(text).is_absolute():
            controller: Controller = Scripted(text, str(scenario.path.parent), spec)
        else:
            own, controller = load_controller(policy_path(folder))
            if (own.state_dim, own.action_dim) != (spec.state_dim, spec.action_dim):
                raise InputError(
                    f'policy = "{text}" takes {own.state_dim} state columns and gives '
                    f"{own.action_dim} actions, but the domain has {spec.state_dim} and "
                    f"{spec.action_dim}; name a policy trained on it"
                )
        recorded = expert.recordings
        state = recorded[0].states[:1] if recorded else expert.live.batch.reset([0])
        controller.act(np.asarray(state), controller.memory(1))
    return controller
