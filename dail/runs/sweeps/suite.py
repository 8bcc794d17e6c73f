"""`dail suite`: every task of a suite, from one alignment for each learner and seed."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from tqdm import tqdm

from dail.core.errors import InputError
from dail.core.parallel import usable_cores
from dail.envs.suites import adapter
from dail.evaluation.report import load_runs
from dail.runs.sweeps.job import Job, SomeFailed, run_here
from dail.runs.transfer.check import check
from dail.scenarios.file import load_scenario


def run_suite(
    names: Sequence[str],
    tasks: Sequence[str],
    seeds: Sequence[int],
    settings: Mapping[str, Any],
    out: Path,
    processes: int | None,
    arms: Sequence[str] = (),
) -> str:
    """Run `tasks`, or all, in the scenarios called `names`, and return the tables as Markdown.

    Each scenario's own task is run first, and its alignment serves the others. With `arms`, each
    scenario is run on each of them.
    """
    scenarios = [load_scenario(name, None, arm) for name in names for arm in arms or [None]]  # type: ignore[list-item]
    learners = ["-".join(filter(None, (each.name, each.arm))) for each in scenarios]
    suites = {table.suite for each in scenarios for table in (each.expert, each.learner)}
    if len(suites) != 1 or not all(suites) or len(set(learners)) < len(learners):
        raise InputError(
            "name scenarios of different names whose two domains all have the same `suite`, "
            "such as metaworld-sawyer"
        )
    suite = adapter(str(suites.pop()).lower())
    tasks = [suite.task_name(task) for task in tasks] or suite.tasks()
    for scenario in scenarios:
        check(scenario)

    def folder(index: int, task: str | None, seed: int) -> Path:
        return out / f"{learners[index]}-{task}-seed{seed}"

    def job(index: int, task: str | None, seed: int) -> Job:
        own = scenarios[index].task
        source = None if task == own else folder(index, own, seed)
        arguments = {**settings, "task": task, "seed": seed, "alignment": source}
        arguments |= {"arm": scenarios[index].arm, "same_expert": index and folder(0, task, seed)}
        return Job(str(scenarios[index].path), folder(index, task, seed), arguments)

    pairs = [(index, seed) for index in range(len(scenarios)) for seed in seeds]
    first = [
        [job(index, each.task, seed) for index, each in enumerate(scenarios)] for seed in seeds
    ]
    # One task's jobs share a process, which draws its scenes and studies its expert only once.
    rest = [[job(index, task, seed) for index, seed in pairs] for task in tasks]
    failures: dict[Path, tuple[Job, BaseException]] = {}
    for groups in (first, rest):
        groups = [[each for each in group if each.folder not in failures] for group in groups]
        outcomes = run_here(groups, processes or usable_cores())
        ended = tqdm(outcomes, total=sum(map(len, groups)), unit="run", disable=None)
        failures |= {each.folder: (each, error) for each, error in ended if error}
    labels = {
        str(folder(index, task, seed).resolve()): (scenarios[index].arm or learners[index], task)
        for index, seed in pairs
        for task in tasks
        if folder(index, task, seed) not in failures
    }
    finished = list(dict.fromkeys(task for _, task in labels.values()))
    table = ""
    if labels:
        runs = load_runs([Path(each) for each in labels])
        runs[["learner", "task"]] = runs["folder"].map(labels).tolist()
        table = _tables(runs, finished)
    if failures:
        raise SomeFailed(dict(failures.values()), ", ".join(finished), table)
    return table


def _tables(runs: pd.DataFrame, tasks: Sequence[str]) -> str:
    """Success for each task, and its mean over them."""
    columns = (runs["learner"] + " " + runs["method"]).where(runs["method"] != "expert", "expert")
    runs = runs.assign(column=columns)
    by_task = runs.pivot_table("rate", "task", "column", sort=False).loc[list(tasks)]
    by_seed = runs.pivot_table("rate", "seed", "column", sort=False)
    cells = by_seed.apply(lambda rates: f"{rates.mean():.3f} ({rates.min():.3f})")
    summary = pd.DataFrame({f"all: {len(tasks)}": cells}).T.rename_axis("tasks")
    return f"{by_task.to_markdown(floatfmt='.2f')}\n\nMean (worst seed):\n\n{summary.to_markdown()}"
