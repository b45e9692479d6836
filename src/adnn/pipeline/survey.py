"""`adnn plan` and `adnn clean`: what a config still has to compute, and what it no longer needs."""

from dataclasses import dataclass
from itertools import starmap
from pathlib import Path
from typing import NamedTuple

from adnn.pipeline.folders import RESULTS
from adnn.pipeline.job import Job
from adnn.pipeline.ledger import Ledger
from adnn.pipeline.lock import lock_results
from adnn.pipeline.plan import Plan, make_plan
from adnn.pipeline.settings import Settings
from adnn.pipeline.shard_index import ShardIndex, shard_files
from adnn.pipeline.shards import ShardPlanner
from adnn.study.cost import box_seconds, running_on_seconds
from adnn.study.memory.layout import layout_of


class Survey(NamedTuple):
    due: list[Job]  # with those that compute shards
    used_shards: set[Path]


def survey(plan: Plan, shard_seconds: float, cores: int, verify: bool = False) -> Survey:
    """What a workflow run would do and use. `verify` reads each shard whole before it counts."""
    ledger = Ledger(RESULTS, plan.jobs)
    index = ShardIndex(shard_files(RESULTS), verify)
    planner = ShardPlanner(RESULTS, index, "survey", shard_seconds, cores)
    due, used = [], []
    for name, job in plan.jobs.items():
        if not ledger.is_due(name):
            used += ledger.receipts[name].shards
        elif not job.optional:
            shards, shard_jobs = planner.supply(job, plan.parts.get(name, []))
            used += shards
            due += [*shard_jobs, job]
    return Survey(due, {RESULTS / shard for shard in used})


@dataclass
class _Work:
    """A row of the table. Jobs and seconds count what is still to do, and the others all of it."""

    runs: int = 0
    jobs: int = 0
    seconds: float = 0
    disk: int = 0  # in bytes


def _work_by_subject(plan: Plan, due: list[Job]) -> dict[str, _Work]:
    rows = {job.subject: _Work() for job in plan.jobs.values()}
    for job in due:
        rows[job.subject].jobs += 1
        rows[job.subject].seconds += job.seconds
    for name, study in plan.studies.items():
        job = plan.jobs[name]
        row = rows[job.subject]
        if job.stage == "merge":
            layout = layout_of(study)
            row.runs += study.runs
            # The shards take about as much as runs.nc.
            row.disk += 2 * layout.result_bytes + layout.trajectory_bytes
        elif study.search:
            row.runs += round(study.runs * (1 + study.search_work(study.search["budget"])))
            row.disk += layout_of(study).result_bytes
    return rows


def _running_on_seconds(plan: Plan, due: list[Job]) -> float:
    """The most that running on adds to the simulations and searches that are due."""
    factors: dict[str, float] = {}  # of each subject's estimate. The paper has several studies.
    for name, study in plan.studies.items():
        boxes = [(design, study.box(design)) for design in study.designs]
        factor = sum(starmap(running_on_seconds, boxes)) / sum(starmap(box_seconds, boxes))
        subject = plan.jobs[name].subject
        factors[subject] = max(factor, factors.get(subject, 0))
    simulating = (job for job in due if job.stage in ("simulate", "search"))
    return sum(job.seconds * factors[job.subject] for job in simulating)


def _size(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.1f} MB"


def print_plan(settings: Settings, cores: int) -> None:
    plan = make_plan(settings)
    due = survey(plan, settings.shard_seconds, cores).due
    work = _work_by_subject(plan, due)
    total = _Work(
        runs=sum(row.runs for row in work.values()),
        jobs=sum(row.jobs for row in work.values()),
        seconds=sum(row.seconds for row in work.values()),
        disk=sum(row.disk for row in work.values()),
    )
    rows = [(subject or "report", row) for subject, row in work.items()]
    rows.append(("total", total))

    width = max(len(name) for name, _ in rows)
    print(f"{'study':{width}} {'runs':>12} {'jobs to do':>11} {'core-hours':>15} {'disk':>12}")
    for name, row in rows:
        runs = f"{row.runs:,}" if row.runs else ""
        size = _size(row.disk) if row.runs else ""
        hours = row.seconds / 3600
        print(f"{name:{width}} {runs:>12} {row.jobs:>11,} {hours:>15,.3f} {size:>12}".rstrip())
    print("Core-hours assume that no run settles early, and disk that nothing compresses.")
    if hours := _running_on_seconds(plan, due) / 3600:
        print(f"Runs that must be run on for their labels can cost up to {hours:,.3f} more.")
    for name, study in settings.studies.items():
        print(f"\n{name}")
        for line in study.summary():
            print(f"  {line}")
        for remark in study.remarks():
            print(f"  Note: {remark}")


def clean(configs: list[Settings], delete: bool) -> None:
    """List the shards that none of the configs uses, and delete them if asked to."""
    if delete:
        lock_results(RESULTS)
    used: set[Path] = set()
    for settings in configs:
        plan = make_plan(settings)
        used |= survey(plan, settings.shard_seconds, cores=1, verify=True).used_shards
    unused = [path for path in shard_files(RESULTS) if path not in used]
    summary = f"{len(unused)} unused shards, {_size(sum(path.stat().st_size for path in unused))}"
    for path in unused:
        print(path)
        if delete:
            path.unlink()
            if not any(path.parent.iterdir()):
                path.parent.rmdir()
    if delete:
        summary += ": deleted"
    elif unused:
        summary += "; --delete removes them"
    print(f"{summary}.")
