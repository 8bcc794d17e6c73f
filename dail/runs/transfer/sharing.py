"""A transfer's stages on several cores.

Every stage has its own random stream and its own file, so it does not matter which process makes
it. One that needs a stage which another is making waits for that, in `Workspace.making`.
"""

import pkgutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any

from dail.core.startup import start_tensorflow
from dail.experience.workspace import Stage, Workspace
from dail.method_table import Method
from dail.sampling.helpers import Helpers, PerProcess


@dataclass(frozen=True)
class Crew:
    """This process and any `helpers`, each with its own workspace over one run folder."""

    helpers: Helpers
    work: PerProcess[Workspace]

    def make(
        self,
        first: Sequence[Stage],
        stages: Mapping[str, Stage],
        methods: Sequence[Method],
        beside: Sequence[Callable[[], Any]],
    ) -> tuple[dict[str, Any], list[Any]]:
        """Make the `first` stages and then the named `stages`, which are begun in order.

        With helpers, what the `methods` begin with is made along with the first ones. Returns each
        named stage's result; and those of the jobs `beside`, if there was a spare core for them.
        """
        is_long = bool(self.helpers.count) and any(each.networks for each in methods)
        beginnings: dict[str, Stage] = {}
        if is_long:
            for each in filter(None, (method.stages for method in methods)):
                beginnings |= pkgutil.resolve_name(each)(self.work.value)
            tensorflow = [PerProcess(None, start_tensorflow)] if beginnings else []
            self.helpers.start([self.work, *tensorflow])
        # A fit or two take less time than loading TensorFlow again. Episodes are shared even so.
        fitters = self.helpers if beginnings else Helpers()

        def in_turn() -> dict[str, Any]:
            if is_long:  # they cannot help with this, so it is done while they have other work
                start_tensorflow()
            fitters.run(self._jobs([*first, *beginnings.values()]))
            return dict(zip(stages, fitters.run(self._jobs([*stages.values()])), strict=True))

        if not is_long:
            return in_turn(), []
        made, *others = self.helpers.run([in_turn, *beside])  # the first job stays in this process
        return made, others

    def _jobs(self, stages: Sequence[Stage]) -> list[Callable[[], Any]]:
        return [partial(_carry_out, self.work, each) for each in stages]


@contextmanager
def crew_for(work: Workspace) -> Iterator[Crew]:
    """With helpers only if they may open every environment, and no recordings need be sent."""
    domains = work.expert, work.learner
    samplers = [each for d in domains for each in (d.sampler, d.proxy_sampler) if each]
    if any(d.recordings for d in domains) or not all(each.helpers.count for each in samplers):
        yield Crew(Helpers(), PerProcess(work, lambda: work))
        return
    with tempfile.TemporaryDirectory() as scratch:
        work.scratch = Path(scratch)
        given = {each.name: getattr(work, each.name) for each in fields(work)}
        given |= {"_loaded": {}, "arms": {}, "trainers": {}}  # each process fills its own
        try:
            yield Crew(samplers[0].helpers, PerProcess(work, partial(Workspace, **given)))
        finally:
            work.scratch = None


def _carry_out(work: PerProcess[Workspace], stage: Stage) -> Any:
    return stage(work.value)
