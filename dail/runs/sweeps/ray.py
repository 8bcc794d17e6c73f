"""Sweeps on a Ray cluster.

With `--ray ADDRESS` and the `ray` extra, each run is a Ray task. Every node needs dail installed,
and no shared disk: the scenario file, the `.py` files beside it, the code and models that those
need, and the files that it names by relative path are sent along, and results come back to the
driver. A run whose worker or node is lost starts again, up to three times.
"""

import json
import logging
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from dail.core import runs
from dail.core.errors import InputError, require_extra
from dail.core.locations import DATA
from dail.core.sources import model_files, project_files
from dail.core.storage import load_arrays, save_arrays, write_bytes
from dail.experts.sb3 import normalizers_beside
from dail.runs.sweeps.job import Job
from dail.scenarios.file import load_scenario

with require_extra("ray", "--ray"):
    import ray

Files = dict[str, bytes]
_RETRIES = 3  # after a worker or its node is lost


def run_on_ray(jobs: Sequence[Job], address: str) -> Iterator[tuple[Job, BaseException | None]]:
    """Run `jobs` on the cluster at `address`. Yields each as it ends, with its error or None."""
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise InputError(
            f"cannot reach a Ray cluster at {address} ({error}); start one with `ray start --head`"
        ) from error
    try:
        task = ray.remote(num_cpus=1, max_retries=_RETRIES)(_run)
        inputs = {name: ray.put(_inputs(name)) for name in {job.scenario for job in jobs}}
        running = {task.remote(_portable(job), inputs[job.scenario]): job for job in jobs}
        while running:
            (done,), _ = ray.wait(list(running))
            job = running.pop(done)
            try:
                files = ray.get(done)
            except ray.exceptions.RayError as error:
                yield job, getattr(error, "cause", error)
                continue
            # The run's identity first and its results last, as a local run writes them.
            for name in sorted(files, key=lambda name: (name != runs.RUN, name == runs.RESULTS)):
                write_bytes(job.folder / name, files[name])
            yield job, None
    finally:
        ray.shutdown()


def _portable(job: Job) -> Job:
    """A built-in scenario goes by name: each node has it in its own installation."""
    path = Path(job.scenario)
    scenario = path.stem if path.is_relative_to(DATA) else job.scenario
    return replace(job, scenario=scenario, folder=job.folder.resolve())


def _inputs(name: str) -> Files:
    """A scenario file, the modules beside it, and the files that it names, by absolute path."""
    scenario = load_scenario(name)
    if scenario.path.is_relative_to(DATA):
        return {}
    expert = scenario.expert
    paths = [scenario.path, *scenario.path.parent.glob("*.py")]
    for path in map(scenario.resolve, filter(None, (expert.policy, expert.normalizer))):
        paths += [path] if path.is_file() else [path / "policies", path / runs.RESULTS]
        paths += normalizers_beside(path) if path.suffix.lower() == ".zip" else []
    for domain in (scenario.expert, scenario.learner):
        tables = domain.recording_tables
        for path in (scenario.resolve(each.path) for each in tables):
            paths += [path, path.parent / "models"] if path.name == "demo.hdf5" else [path]
        models = domain.mjcf, domain.model, domain.hand, *(each.mjcf for each in tables)
        for model in filter(None, models):
            paths += model_files(scenario.resolve(model))
        names = filter(None, (domain.env, domain.proxy, getattr(domain, "policy", None)))
        modules = [name.rpartition(":")[0] for name in names if ":" in name]
        paths += project_files(modules, domain.kwargs.values(), scenario.path.parent)
    files = (file for path in paths for file in (path, *path.rglob("*")) if file.is_file())
    return {str(file): _whole(file) for file in files}


def _whole(file: Path) -> bytes:
    """An ONNX model may keep its weights in other files."""
    if file.suffix.lower() != ".onnx":
        return file.read_bytes()
    from dail.experts.onnx import onnx

    return onnx.load(file).SerializeToString()


def _run(job: Job, inputs: Files) -> Files:
    """On a node: lay the inputs out under a scratch root, run, and return the run's files."""
    with tempfile.TemporaryDirectory(prefix="dail-") as scratch:
        root = str(Path(scratch).resolve() / "root")
        folder = Path(root + str(job.folder))  # so that the way to its project is the driver's
        for name, content in inputs.items():
            write_bytes(Path(root + name), content)
        replace(job, scenario=root * bool(inputs) + job.scenario, folder=folder).run()
        # Stored paths must be the driver's.
        (folder / runs.RUN).write_text((folder / runs.RUN).read_text().replace(root, ""))
        for path in (folder / "policies").iterdir():
            arrays, tree = load_arrays(path)
            save_arrays(path, arrays, json.loads(json.dumps(tree).replace(root, "")))
        files = (path for path in folder.rglob("[!.]*") if path.is_file())
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
