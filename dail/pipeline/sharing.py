"""A transfer's stages on several cores.

Every stage has its own random stream and its own file, so it does not matter which process makes
it. One that needs a stage which another is making waits for that, in `Workspace.making`.
"""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any

from dail.core.startup import start_tensorflow
from dail.methods.workspace import Stage, Workspace
from dail.sampling.helpers import Helpers, PerProcess


@dataclass(frozen=True)
class Crew:
    """This process and any `helpers`, each with its own workspace over one run folder."""

    helpers: Helpers
    work: PerProcess[Workspace]

    def start(self, *, with_tensorflow: bool) -> None:
        """Get the helpers ready now, for work that is known to be long."""
        self.helpers.start(
            [self.work, PerProcess(None, start_tensorflow if with_tensorflow else int)]
        )

    def run(self, stages: Sequence[Stage]) -> list:
        """Each stage's result. They are begun in order."""
        return self.helpers.run(self.jobs(stages))

    def jobs(self, stages: Sequence[Stage]) -> list[Callable[[], Any]]:
        """The stages, each on the workspace of whichever process takes it."""
        return [partial(_carry_out, self.work, each) for each in stages]


@contextmanager
def crew_for(work: Workspace) -> Iterator[Crew]:
    """With helpers only if they may open every environment, and no recordings need be sent."""
    domains = work.expert, work.learner
    samplers = [each for d in domains for each in (d.sampler, d.proxy_sampler) if each]
    may_share = not any(each.recordings for each in domains)
    may_share = may_share and all(each.helpers.count for each in samplers)
    with tempfile.TemporaryDirectory() as scratch:
        work.scratch = Path(scratch) if may_share else None
        given = {each.name: getattr(work, each.name) for each in fields(work)}
        given |= {"_loaded": {}, "arms": {}, "trainers": {}}  # these grow while they would be sent
        anew = partial(Workspace, **given)
        try:
            yield Crew(samplers[0].helpers if may_share else Helpers(), PerProcess(work, anew))
        finally:
            work.scratch = None


def _carry_out(work: PerProcess[Workspace], stage: Stage) -> Any:
    return stage(work.value)
