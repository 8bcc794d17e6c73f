"""`dail evaluate`."""

import json
from pathlib import Path
from typing import Annotated

from tyro.conf import arg

from dail.commands.arguments import ActingArguments, Json
from dail.commands.output import only_our_output, print_fields
from dail.evaluation.tables import success_table


class Evaluate(ActingArguments):
    video: Path | None = None
    """A .gif or .mp4 to write; for a transfer, expert and learner side by side."""
    as_json: Json = False
    """Print JSON instead of a table."""
    recordings: Annotated[list[Path], arg(metavar="PATH ...")] = []
    """Estimate a stochastic policy's return from these recordings, stepping nothing."""

    def run(self) -> None:
        from dail.runs.playback.subject import estimate_return, evaluate_subject
        from dail.runs.playback.video import FILMED, film

        if self.recordings:
            with only_our_output():
                estimate = estimate_return(self.folder, self.method, self.recordings, self.seed)
            print_fields(estimate, self.as_json)
            return
        with only_our_output():
            subject = self.subject()
            if self.video:
                film(subject, self.video, min(self.episodes, FILMED), self.seed)
            row = evaluate_subject(subject, self.episodes, self.seed, self.workers)
        print(json.dumps(row) if self.as_json else success_table({subject.method: row}))
