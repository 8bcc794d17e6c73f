"""How like the expert's a robot's motion is, judged with no reward."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import exprel

from dail.core.episodes import Episode, count_steps

GOOD_ENOUGH, POOR = 0.75, 0.5  # likeness
TOO_WEAK = 0.08  # share of the expert's actions that the learner's motors cannot match
_QUANTILES = np.linspace(0.02, 0.98, 49)


def fall_rate(episodes: Sequence[Episode]) -> float:
    """The chance that a step terminates its episode."""
    return sum(each.terminated for each in episodes) / max(count_steps(episodes), 1)


@dataclass(frozen=True)
class Likeness:
    """Compares episodes with the `expert`'s, which have the same columns and this time limit."""

    expert: Sequence[Episode]
    horizon: int

    def distance(self, episodes: Sequence[Episode]) -> float:
        """Each column's Wasserstein distance from the expert's, in its spread; their RMS."""
        theirs, ours = (np.vstack([e.states for e in each]) for each in (self.expert, episodes))
        spread = theirs.std(axis=0)
        gaps = np.quantile(theirs, _QUANTILES, axis=0) - np.quantile(ours, _QUANTILES, axis=0)
        varies = spread > 1e-6
        shares = np.abs(gaps).mean(axis=0)[varies] / spread[varies]
        return float(np.linalg.norm(shares) / np.sqrt(max(varies.sum(), 1)))

    def survival(self, episodes: Sequence[Episode]) -> float:
        """How long an episode lasts at their rate of falls, as a share of the expert's."""
        ours, theirs = (exprel(-fall_rate(each) * self.horizon) for each in (episodes, self.expert))
        return float(ours / theirs)

    def __call__(self, episodes: Sequence[Episode]) -> float:
        """About 1 for the expert's own motion, and towards 0 for others."""
        return self.survival(episodes) * float(np.exp(-self.distance(episodes)))


def diagnose_dynamics(figures: Mapping[str, Any]) -> dict[str, Any]:
    """The `cause` and `warnings` of a transfer to the same body, from `grounded`'s figures."""
    if figures["likeness"] >= POOR:
        return {"cause": None, "warnings": []}
    signs = f"the learner moves unlike the expert (likeness {figures['likeness']:.2f})"
    if figures["survival"] < POOR:
        signs += f", and its episodes last {figures['survival']:.0%} as long"
    tuned = "before_finetuning" in figures
    advice = "raise --grounded.steps" if tuned else "allow it 100,000 steps, to find another gait"
    if figures["weakness"] > TOO_WEAK:
        text = f"{signs}: it is too weak for {figures['weakness']:.0%} of the expert's actions"
        return {"cause": "strength", "warnings": [f"{text}; {advice}"]}
    text = f"{signs}; check that both observations have the same order and units, or {advice}"
    return {"cause": "dynamics", "warnings": [text]}
