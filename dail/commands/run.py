"""`dail run`."""

from dail.commands.arguments import RunArguments
from dail.commands.output import only_our_output
from dail.core.settings import Episodes, Natural


class Run(RunArguments):
    episodes: Episodes = 1
    """How many times to perform the skill."""
    seed: Natural = 0
    """Decides a simulator's scenes."""
    accept_changes: bool = False
    """Perform it although the expert's script, the driver's code or the model has changed."""

    def run(self) -> None:
        from dail.evaluation.safety import safety_table
        from dail.runs.playback.subject import Subject, perform

        with only_our_output():
            subject = Subject.of(self.folder, self.method, refuses_changes=not self.accept_changes)
            safety = perform(subject, self.episodes, self.seed)
        print(safety_table({subject.method: safety}) if safety else "done")
