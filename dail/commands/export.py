"""`dail export`."""

from pathlib import Path

from dail.commands.arguments import RunArguments


class Export(RunArguments):
    out: Path
    """The .onnx file to write, which must not exist yet."""

    def run(self) -> None:
        from dail.policies.export import export

        print(export(self.folder, self.out, self.method))
