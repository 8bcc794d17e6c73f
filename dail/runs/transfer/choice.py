"""Which method's policy a run gives. The learner's task has no say in that.

Without `--method`, those that the scenario lists under `methods` run, or else all that apply.
`pace` then runs where the domains name a `velocity`, and `grounded` where they have neither that
nor an effector. `replay` runs only on recordings, and is chosen if there are fewer than 100 and no
policy. If `shadow` and `direct` both do, each then drives the *expert's* robot for 40 episodes,
where success is known, and the better is chosen. Within 8% of each other, `direct` is chosen if the
expert reads only what the robots share, and `shadow` otherwise. For a learner with a `base`,
`direct` is chosen if it applies. `anchored` and `gama` are chosen, in that order, only if none of
those ran; they are skipped where a rotation or a `base` is named.
"""

from collections.abc import Collection, Sequence

from dail.controllers.behaviours import Acting
from dail.core.seeding import stream
from dail.evaluation.scores import evaluate
from dail.method_base import RetargetingMethod, TransferData
from dail.methods import method_named, method_names

_TRIAL_EPISODES = 40
_LUCK = 0.08  # of the best score: three episodes in forty, which decide nothing


def contenders(data: TransferData, names: Collection[str]) -> list[str]:
    """Those of these methods that may be chosen, as far as is known before any is fitted."""
    ranked = {name: method_named(name) for name in method_names() if name in names}
    replaying = [name for name, each in ranked.items() if not each.needs_policy]
    if replaying and (data.expert.has_few_demonstrations or len(replaying) == len(ranked)):
        return replaying[:1]
    ranked = {name: each for name, each in ranked.items() if each.needs_policy}
    if data.learner.layout.body.base and "direct" in ranked:
        return ["direct"]  # a trial on the expert's robot says nothing of a gait
    rivals = [name for name, each in ranked.items() if isinstance(each, RetargetingMethod)]
    return list(ranked)[:1] if len(rivals) < 2 or data.learner.layout.walks else rivals


def choose(data: TransferData, rivals: Sequence[str]) -> tuple[str, dict[str, float]]:
    """The best of the `contenders`, and the scores on the expert's own robot that decided it."""
    if len(rivals) == 1:
        return rivals[0], {}
    home = data.at_home()
    fitted = {name: method_named(name).fit(home) for name in rivals}
    scores = {}
    for name in rivals:
        rng = stream(data.settings.seed, "choice")
        row = evaluate(data.expert.sampler, Acting(fitted[name].controller), _TRIAL_EPISODES, rng)
        scores[name] = (row["mean_return"] if row["rate"] is None else row["rate"]) or 0.0
    best = max(scores.values())
    rivals = sorted(rivals, key=lambda name: not fitted[name].exact)  # guesses travel worse
    return next(name for name in rivals if scores[name] >= best - _LUCK * abs(best)), scores
