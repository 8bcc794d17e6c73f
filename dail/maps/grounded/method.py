"""`grounded`: fit an action map in rounds, keep the best, and fine-tune if it falls short."""

import logging
from itertools import chain, repeat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dail.controllers.behaviours import Acting, Play
from dail.controllers.network import Network
from dail.controllers.storage import flatten, kinds_of, rebuild
from dail.core.arrays import Affine
from dail.core.episodes import Episode, count_steps
from dail.core.seeding import stream
from dail.core.startup import start_tensorflow
from dail.core.storage import load_arrays, save_arrays
from dail.evaluation.likeness import GOOD_ENOUGH, POOR, TOO_WEAK, diagnose_dynamics
from dail.maps.grounded.controller import ActionMap, Grounded
from dail.maps.grounded.episodes import Collector, Wavering
from dail.method_base import Fitted, Method, Setup, TransferData
from dail.scenarios.narrowing import WIDE, is_wide

log = logging.getLogger(__name__)

_MOST_STEPS = 30_000  # for the action map
_UNITS = 30  # into which those are divided:
_PLAY, _NOISY, _TRIAL = 2, 2, 4
_FIRST_PARTS = (0, 0, 1, 1)  # of the map, in each round: see `Grounding.fit`
_UNTRIED = 1  # first rounds
_PLAY_STRENGTH = 0.6  # the expert's model knows no action beyond its bounds
_NOISE = 0.15
_AS_GOOD = 0.9  # likeness at which no further round is needed
_BEYOND = 1.15  # a needed action this large is no rounding error
_GLANCE_FALLS = 0.3  # survival in the first quarter of a trial, under which the rest is saved
_STRAY = 0.25  # of a motor's largest gain; smaller ones of a poor map are noise
_LEAST_FINETUNING = 10_000  # steps


class _Trial(NamedTuple):
    likeness: float
    action_map: ActionMap
    episodes: list[Episode]


class GroundedMethod(Method):
    """The expert behind the best action map, with a residual if fine-tuning finds a better one."""

    needs_body = False

    def is_default(self, setup: Setup) -> bool:
        return setup.is_same_body

    def why_not(self, setup: Setup) -> str | None:
        """Why the expert's policy cannot act on the learner's own states."""
        theirs, ours = setup.expert.spec, setup.learner.spec
        if setup.expert.recordings or setup.learner.recordings:
            return "it steps both robots, and a domain given as recordings is never stepped"
        if (theirs.observation_shape, theirs.goal_dim) != (ours.observation_shape, ours.goal_dim):
            return "it needs the same observation in both domains"
        if is_wide(ours) or ours.sees_pixels:
            return f"it reads at most {WIDE} observation columns, and no image"
        if setup.reuses_alignment:
            return "it takes learner steps of its own, and --alignment allows none"
        if setup.poses_learner:
            return "it reads the observation as it is, so leave the `rotation` keys out"
        return None

    def fit(self, data: TransferData) -> Fitted:
        collector = Collector(data.expert, data.learner)
        budget = data.budget.own
        grounded, figures = _grounded(collector, budget)
        left = budget - figures["learner_steps"]
        if figures["likeness"] >= GOOD_ENOUGH or left < _LEAST_FINETUNING:
            return Fitted(grounded, figures, figures["learner_steps"])
        start_tensorflow()
        from dail.maps.grounded.gait import finetune

        start = grounded
        gain = np.median(np.linalg.norm(grounded.action_map.inverse.matrix, axis=0))
        if figures["likeness"] < POOR and gain > 1:  # it asks more of the motors, and to no avail
            start = Grounded(grounded.expert, _unamplified(grounded.action_map))
        tuned = finetune(collector, start, left, _rounds(collector))
        figures |= {"learner_steps": budget, "before_finetuning": figures["likeness"]}
        measure = "survival" if data.settings.grounded.finetune.reward == "constant" else "likeness"
        if tuned.diagnosis[measure] <= figures[measure]:
            return Fitted(grounded, figures, budget)
        return Fitted(tuned.controller, figures | tuned.diagnosis, budget)

    def diagnose(self, figures: dict[str, Any]) -> dict[str, Any]:
        return diagnose_dynamics(figures)


def _grounded(collector: Collector, steps: int) -> tuple[Grounded, dict[str, Any]]:
    """With the stored action map, which is found within so many learner `steps` the first time."""

    def write(path: Path) -> None:
        start_tensorflow()
        action_map, figures = _best_map(collector, steps)
        arrays: dict[str, np.ndarray] = {}
        save_arrays(path, arrays, {"map": flatten(action_map, "map", arrays), "figures": figures})

    arrays, notes = load_arrays(collector.learner.make("action-map", write))
    action_map = rebuild(notes["map"], arrays.__getitem__, kinds_of(ActionMap, Affine, Network))
    return Grounded(collector.expert.policy, action_map), notes["figures"]


def _best_map(collector: Collector, steps: int) -> tuple[ActionMap, dict[str, Any]]:
    """Later rounds fit a freer map, which is kept only if its trial goes better."""
    from dail.maps.grounded.graph import Grounding, linear_gains

    learner = collector.learner
    rng = stream(learner.settings.seed, "grounded")
    budget = min(steps + 1, _MOST_STEPS) - 1
    unit = budget // _UNITS
    model = _body_model(collector)
    play = Play(learner.spec.action_dim, _PLAY_STRENGTH)
    data = collector.stored(learner, "body-play", play, _PLAY * unit, short=True)
    gains = linear_gains(collector.expert_play, data)
    grounding = Grounding(
        model, gains, collector.expert_play + collector.clean, learner.settings.grounded, rng
    )
    trials: list[_Trial] = []
    for index, parts in enumerate(chain(_FIRST_PARTS, repeat(2))):
        grounded = Grounded(collector.expert.policy, grounding.fit(data, parts, rng))
        if index >= _UNTRIED:
            tried = collector.stored(learner, f"glance-{index}", Acting(grounded), unit)
            if collector.likeness.survival(tried) >= _GLANCE_FALLS:
                rest = (_TRIAL - 1) * unit
                tried += collector.stored(learner, f"trial-{index}", Acting(grounded), rest)
            trials.append(_Trial(collector.likeness(tried), grounded.action_map, tried))
            log.info("round %d: likeness %.2f", index + 1, trials[-1].likeness)
            data = data + tried
            best = max(trials, key=lambda each: each.likeness)
            weakness = _weakness(best.action_map, collector.clean)
            is_last = count_steps(data) + (_NOISY + _TRIAL) * unit > budget
            finetunes = parts and steps - count_steps(data) >= _LEAST_FINETUNING
            is_hopeless = weakness > TOO_WEAK or best.likeness < POOR
            if is_last or best.likeness >= _AS_GOOD or (finetunes and is_hopeless):
                break
        behaviour = Wavering(grounded, _NOISE)
        data = data + collector.stored(
            learner, f"round-{index}", behaviour, _NOISY * unit, short=index == 0
        )
    return best.action_map, {
        "likeness": best.likeness,
        "survival": collector.likeness.survival(best.episodes),
        "rounds": [each.likeness for each in trials],
        "weakness": weakness,
        "learner_steps": count_steps(data),
    }


def _rounds(collector: Collector) -> list[Episode]:
    """The learner's episodes in the map's rounds."""
    names = (f"{kind}-{index}" for index in range(_UNITS) for kind in ("round", "glance", "trial"))
    return [each for name in names for each in collector.kept(collector.learner, name)]


def _body_model(collector: Collector) -> Any:
    from dail.maps.grounded.graph import steps_of
    from dail.nn.fitting import fit_regressor
    from dail.nn.regressor import Regressor

    expert = collector.expert
    spec = expert.spec
    settings = expert.settings.grounded.model
    sizes = spec.state_dim + spec.action_dim, spec.state_dim
    model = Regressor(*sizes, settings, stream(expert.settings.seed, "body model"))
    expert.fitted(
        "body-model",
        model,
        lambda rng: fit_regressor(model, *steps_of(collector.expert_motion()), settings, rng),
    )
    return model


def _weakness(action_map: ActionMap, expert: list[Episode]) -> float:
    """The share of the expert's actions, motor by motor, that the learner's cannot match."""
    needed = [action_map.needed(each.states[:-1], each.actions) for each in expert]
    return float((np.abs(np.vstack(needed)) > _BEYOND).mean())


def _unamplified(action_map: ActionMap) -> ActionMap:
    """The map's wiring alone. Motors that are held at their bounds leave a residual no room."""
    matrix = action_map.inverse.matrix
    matrix = matrix * (np.abs(matrix) > _STRAY * np.abs(matrix).max(axis=0))
    return ActionMap(Affine(matrix / np.linalg.norm(matrix, axis=0).clip(1), 0 * matrix[0]))
