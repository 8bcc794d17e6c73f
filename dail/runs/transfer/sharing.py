"""A transfer's stages on several cores.

Every stage has its own random stream and its own file, so it does not matter which process makes
it. One that needs a stage which another is making waits for that, in `Stages.make`.

`--workers N` steps the environments in N processes, for `transfer`, `evaluate` and `collect`. Each
takes whole groups of `--copies` episodes, so the results are the same for any N; lower `--copies`
if there are too few groups to go round. The tracker's trial, the default proxy task, and learning
from pixels or from wide observations stay in the main process.

Without `--workers`, `dail transfer` uses up to three spare cores, where the environments are wholly
dail's, Gymnasium's or Meta-World's code. They collect and evaluate episodes. For `gama` and
`anchored`, they also fit the stages that do not depend on each other, and each then loads a
TensorFlow of its own. That changes no result either. Your own environment is never opened in
another process unasked. `--spare-cores 0` turns it off, as it is in `dail.transfer` and in sweeps.
"""

import copy
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from dail.core.processes import PerProcess, ProcessPool
from dail.core.startup import start_tensorflow
from dail.method_base import Method, Stage, TransferData


def make_stages(
    data: TransferData,
    methods: Sequence[Method],
    lead: Callable[[], None],
    stages: Mapping[str, Stage],
    beside: Sequence[Callable[[], Any]],
) -> tuple[dict[str, Any], list[Any]]:
    """Call `lead` in this process and then make the `stages`, on spare cores too where that pays.

    Args:
        methods: With spare cores, their `first_stages` are made beside `lead`.
        beside: Jobs that need no stage, for a core that would idle.

    Returns:
        Each named stage's result; and those of the jobs `beside`, if there was a core for them.
    """
    pool = spare_cores(data)
    if not (pool.count and any(each.trains_networks for each in methods)):
        lead()
        return {name: stage(data) for name, stage in stages.items()}, []
    with _shared(data) as everywhere:
        beginnings = {
            name: stage for each in methods for name, stage in each.first_stages(data).items()
        }
        # A fit or two take less time than loading TensorFlow again. Episodes are shared even so.
        fitters = pool if beginnings else ProcessPool()
        pool.start([everywhere, PerProcess(None, start_tensorflow) if beginnings else None])

        def jobs(some: Iterable[Stage]) -> list[Callable[[], Any]]:
            return [partial(_carry_out, everywhere, each) for each in some]

        episodes = [stage for each in methods for stage in each.first_episodes]

        def in_turn() -> dict[str, Any]:
            start_tensorflow()  # the others cannot help with this
            for stage in reversed(episodes[1:]):  # they begin at the other end
                stage(data)
            fitters.share([lead, *jobs(beginnings.values())])
            return dict(zip(stages, fitters.share(jobs(stages.values())), strict=True))

        made, *others = pool.share([in_turn, *jobs(episodes), *beside])
    return made, others[len(episodes) :]


def spare_cores(data: TransferData) -> ProcessPool:
    """The run's; or none, unless they may open every environment and need no recordings sent."""
    domains = data.expert.domain, data.learner.domain
    samplers = [each for d in domains for each in (d.sampler, d.proxy_sampler) if each]
    if any(d.recordings for d in domains) or not all(each.spare.count for each in samplers):
        return ProcessPool()
    return samplers[0].spare


@contextmanager
def _shared(data: TransferData) -> Iterator[PerProcess[TransferData]]:
    stages = data.learner.stages
    with tempfile.TemporaryDirectory() as scratch:
        stages.scratch = Path(scratch)
        # Copies forget what this process has worked out: each other one does that for itself.
        bare = replace(data, expert=replace(data.expert), learner=replace(data.learner))
        try:
            yield PerProcess(data, partial(copy.copy, bare))
        finally:
            stages.scratch = None


def _carry_out(data: PerProcess[TransferData], stage: Stage) -> Any:
    return stage(data.value)
