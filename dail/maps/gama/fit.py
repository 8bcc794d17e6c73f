"""Fitting the maps of `gama` and `anchored` through the computation graph."""

from functools import cached_property
from typing import Any

import numpy as np

from dail.control.gripper.linear import gripper_action, moves_fingers
from dail.core.episodes import Transitions, hold_out, transitions
from dail.core.seeding import Rng
from dail.core.storage import load_arrays, save_arrays
from dail.maps.alignment.graph import Alignment
from dail.maps.alignment.passing import Passing, find_passing
from dail.maps.alignment.timing import period_ratio
from dail.maps.alignment.trainer import MapTrainer, Start, measure_alignment
from dail.maps.compgraph import build_compgraph
from dail.maps.gama import EARLIER_STAGES
from dail.maps.gama.controller import FingerMap, Mapped
from dail.maps.gama.fingers import fit_finger_map
from dail.maps.gama.proxy import ProxyTask
from dail.method_base import Fitted, TransferData
from dail.nn.placeholders import CompGraph, shapes_of

_UNUSED = 0.2  # of the spread of the most used action


class Aligner:
    """A run's two graphs over the proxy task. A process needs one: see `TransferData.once`.

    The target task's policy is swapped in only when acting.
    """

    def __init__(self, data: TransferData) -> None:
        self.data = data
        self._domains = data.expert.domain, data.learner.domain
        trainable = self._build(is_transfer=False)
        self.expert = ProxyTask(data.expert_body, trainable, data.budget.proxy)
        self.learner = ProxyTask(data.body, trainable, data.budget.proxy)
        self._trainers: dict[str, tuple[MapTrainer, tuple[Transitions, Transitions]]] = {}

    @cached_property
    def compgraph(self) -> CompGraph:
        """With the maps, and a frozen expert to restore the earlier stages into."""
        return self._build(is_transfer=True)

    def fit_earlier(self, domain: str, part: str) -> None:
        """Fit one of the `EARLIER_STAGES`, unless the run has it."""
        getattr(self.expert if domain == "expert" else self.learner, part)()

    def align(self, name: str) -> Fitted:
        """Train or restore the alignment called `name`, and put the expert between its maps."""
        data = self.data
        nets: Alignment = self.compgraph.graph["learner"][name]

        def fit(rng: Rng) -> dict[str, Any]:
            trainer, held_out = self._trainer(name)
            starts = trainer.fit(rng, self._tried())
            figures = measure_alignment(self.compgraph, name, *held_out)
            figures["time_ratio"] = float(nets.time_ratio.value)
            return figures | {
                "restart_losses": starts,
                "passes_objects": True,
                "maps_fingers": True,
            }

        diagnosis = data.learner.fitted(name, nets, fit)
        maps_fingers = diagnosis.pop("maps_fingers")
        mapped = Mapped(
            data.expert.policy,
            nets.state_map.export(),
            nets.action_map.export(),
            data.learner.layout.shared,
            nets.size,
            nets.action_map_sees_observation,
            self._passing(nets, maps_fingers).rewrite if diagnosis.pop("passes_objects") else None,
            self.expert.readout() if self._must_estimate_achieved_goal() else None,
            self._fingers if maps_fingers else (),
        )
        return Fitted(mapped, diagnosis, self.learner.learner_steps())

    def try_start(self, index: int) -> None:
        """One of gama's starts, just as `align` would make it, left where `align` finds it."""
        scratch = self.data.learner.stages.scratch
        assert scratch
        trainer = self._trainer("gama")[0]
        rng = self.data.learner.stream("fit", "gama")
        for _ in range(index):
            trainer.skip_start(rng)
        loss, variables, last = trainer.try_start(rng)
        save_arrays(scratch / f"{index}.start", variables, [loss, last])

    def _build(self, *, is_transfer: bool) -> CompGraph:
        env = {
            each.name: shapes_of(each.proxy_layout.spec) | {"layout": each.layout}
            for each in self._domains
        }
        settings = self.data.settings.model_copy(update={"network": None})  # that is the expert's
        return build_compgraph(settings, env, "ddpg", is_transfer)

    def _tried(self) -> dict[int, Start]:
        scratch = self.data.learner.stages.scratch
        tried = {}
        for file in scratch.glob("[0-9]*.start") if scratch else ():
            variables, (loss, last) = load_arrays(file)
            tried[int(file.stem)] = Start(loss, variables, last)
        return tried

    def _trainer(self, name: str) -> tuple[MapTrainer, tuple[Transitions, Transitions]]:
        """With the earlier stages restored; and the held-out transitions of both domains."""
        if name in self._trainers:
            return self._trainers[name]
        for domain, part in EARLIER_STAGES:
            self.fit_earlier(domain, part)
            self.compgraph.groups[domain].restore(self.data.learner.stages.folder, part)
        expert, expert_unseen = map(transitions, hold_out(self.expert.episodes()))
        learner, learner_unseen = map(transitions, hold_out(self.learner.episodes()))
        held_out = expert_unseen, learner_unseen
        nets = self.compgraph.graph["learner"][name]
        nets.rewrite, unread = self._passing(nets)
        weight = getattr(self.data.settings.maps, f"{name}_adversarial")
        judges = None if nets.knows_effector else held_out  # the anchor leaves no wrong turn
        unused = self._unread_actions(expert) if self._fingers else []
        same_rate = period_ratio(*self._domains) == 1
        trainer = MapTrainer(
            self.compgraph, name, expert, learner, weight, unread, judges, unused, same_rate
        )
        self._trainers[name] = trainer, held_out
        return trainer, held_out

    def _unread_actions(self, proxy: Transitions) -> list[int]:
        """The expert's gripper action, and any other that its `proxy` policy has no use for."""
        layout, play = self.data.expert.layout, self.data.expert.random_episodes
        spread = proxy.raw_action.std(axis=0)
        unused = np.flatnonzero(spread < _UNUSED * spread.max()).tolist()
        return unused + [gripper_action(e, play) for e in layout.limbs if moves_fingers(e, play)]

    @cached_property
    def _fingers(self) -> tuple[FingerMap, ...]:
        data = self.data
        if not data.learner.layout.has_effector:
            return ()
        pairs = zip(data.expert.limbs, data.learner.layout.limbs, strict=True)
        return tuple(filter(None, (fit_finger_map(*each, data.body.play()) for each in pairs)))

    def _passing(self, nets: Alignment, with_opening: bool = True) -> Passing:
        expert = self.data.expert
        return find_passing(
            expert.layout,
            [*expert.random_episodes, *expert.demonstrations],
            self.data.learner.layout,
            self.learner.play(),
            with_effector=nets.knows_effector,
            with_opening=with_opening,
        )

    def _must_estimate_achieved_goal(self) -> bool:
        """Whether the task's achieved goal is an effector that the learner does not observe."""
        layout = self.data.expert.layout.in_own_frame()
        states = self.data.expert.demonstrations[0].states
        is_effector = np.array_equal(layout.achieved(states), states[:, layout.position_columns])
        return is_effector and not self.data.learner.layout.has_effector
