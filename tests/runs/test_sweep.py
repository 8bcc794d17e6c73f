import json
import subprocess
import sys
import time
from pathlib import Path

import pytest

import dail as package
from dail.runs.sweeps import run
from dail.runs.sweeps.job import plan_jobs
from examples import TINY, flags, write_scenario

pytestmark = pytest.mark.slow

SETTINGS = list(flags(TINY))
VARY = [
    f"{k[2:].replace('-', '_')}={v}" for k, v in zip(SETTINGS[2::2], SETTINGS[3::2], strict=True)
]
QUICK = ["--method", "shadow", "--episodes", 4, "--vary", "baselines=false", *VARY]


def test_jobs_are_every_combination(tmp_path):
    grid = {"learner_steps": [500, 900], "tracker": {"history": [2, 3], "unroll": 4}}
    jobs = plan_jobs(["push-all", "e-r2p", "push-embodiment"], range(2), grid, {}, tmp_path)
    assert len({job.folder for job in jobs}) == len(jobs) == 2 * 2 * 2 * 2
    assert jobs[-1].arguments == {
        "learner_steps": 900,
        "tracker": {"history": 3, "unroll": 4},
        "seed": 1,
    }


def test_of_new_runs_that_differ_only_by_seed_one_is_opened_beforehand(tmp_path, monkeypatch):
    jobs = plan_jobs(["push-all"], range(3), {"learner_steps": [500, 900]}, {}, tmp_path)
    jobs[-1].folder.mkdir()
    opened = []

    def is_finished(scenario, folder, **arguments):
        opened.append(folder)
        return folder.exists()

    monkeypatch.setattr(run, "is_finished", is_finished)
    assert run._unfinished(jobs) == jobs[:-1]
    assert opened == [each.folder for each in (jobs[0], jobs[1], jobs[-1])]


def test_a_bad_setting_is_refused_before_any_run(refusal, tmp_path):
    line = refusal("sweep", "push-all", "--vary", "tracker.histroy=[1]", "--out", tmp_path)
    assert "did you mean 'history'" in line
    assert not list(tmp_path.iterdir())


def test_a_sweep_runs_skips_what_is_finished_and_reports(dail, tmp_path):
    command = [
        "sweep",
        write_scenario(tmp_path),
        "--seeds",
        2,
        "--jobs",
        1,
        *QUICK,
        "--out",
        tmp_path / "runs",
    ]
    table = dail(*command)
    written = {path: path.stat().st_mtime_ns for path in (tmp_path / "runs").rglob("*.json")}
    assert len(written) == 6
    assert dail(*command) == table
    assert all(path.stat().st_mtime_ns == moment for path, moment in written.items())
    dail("report", tmp_path / "runs")
    assert (tmp_path / "runs" / "report" / "paths.png").stat().st_size > 10_000


WITH_A_PROGRESS_BAR = """
from functools import partial
from types import SimpleNamespace
from dail.runs.sweeps.job import run_here
job = SimpleNamespace(run=partial(exec, "import tqdm; tqdm.tqdm(disable=True)", {}))
print([error for _, error in run_here([[job]], 1)])
"""


def test_a_run_with_a_progress_bar_leaks_no_semaphore():
    command = [sys.executable, "-c", WITH_A_PROGRESS_BAR]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout == "[None]\n"
    assert "leaked" not in done.stderr


WITNESS = """
import os, pathlib, ray, robots

def push(observation):
    if ray.is_initialized() and ray.get_runtime_context().get_task_id():
        pathlib.Path({folder!r}, ray.get_runtime_context().get_node_id()).touch()
    return robots.push(observation)
"""


@pytest.mark.long
def test_a_run_is_retried_when_its_ray_node_is_killed(dail, tmp_path, monkeypatch):
    """Two worker nodes on loopback; the scenario's module reaches them only through Ray."""
    from concurrent.futures import ThreadPoolExecutor

    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    # Without this file, Ray's head asks cloud metadata services where it is running.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    monkeypatch.setenv("HOME", str(tmp_path))
    cluster_utils = pytest.importorskip("ray.cluster_utils")
    seen, home = tmp_path / "seen", tmp_path / "home"
    seen.mkdir(), home.mkdir()
    (home / "witness.py").write_text(WITNESS.format(folder=str(seen)))
    scenario = write_scenario(home)
    scenario.write_text(scenario.read_text().replace("robots:push", "witness:push"))
    node = {"node_ip_address": "127.0.0.1", "object_store_memory": 10**8}
    cluster = cluster_utils.Cluster(
        True, head_node_args=node | {"num_cpus": 0, "include_dashboard": False}
    )
    try:
        nodes = [cluster.add_node(num_cpus=1, **node) for _ in range(2)]

        def kill_the_busy_node():
            deadline = time.monotonic() + 120
            while not any(seen.iterdir()) and time.monotonic() < deadline:
                time.sleep(0.1)
            (busy,) = (each for each in nodes if (seen / each.node_id).exists())
            cluster.remove_node(busy, allow_graceful=False)

        with ThreadPoolExecutor(1) as thread:
            killing = thread.submit(kill_the_busy_node)
            where = ["--ray", cluster.address, "--out", tmp_path / "runs"]
            dail("sweep", scenario, "--seeds", 1, *QUICK, *where)
            killing.result()
    finally:
        cluster.shutdown()
    assert len(list(seen.iterdir())) == 2
    (run,) = (tmp_path / "runs").iterdir()
    assert json.loads((run / "results.json").read_text())["success"]["shadow"]["episodes"] == 4
    assert Path(package.load_policy(run, "expert").controller.inner.folder) == home
