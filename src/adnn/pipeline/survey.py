"""`adnn plan` and `adnn clean`: what a config still has to compute, and what it no longer needs."""

from collections import Counter
from pathlib import Path
from typing import Any

from adnn.pipeline.folders import RESULTS
from adnn.pipeline.job import Job
from adnn.pipeline.ledger import Ledger
from adnn.pipeline.lock import lock_results
from adnn.pipeline.plan import Plan, make_plan
from adnn.pipeline.settings import Settings
from adnn.pipeline.shard_index import ShardIndex, shard_files
from adnn.pipeline.shards import ShardPlanner
from adnn.study.memory.layout import layout_of


def _size(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.1f} MB"


def survey(
    plan: Plan, shard_seconds: float, cores: int, verify: bool = False
) -> tuple[list[Job], set[Path]]:
    """The jobs that are due, and the shards that the plan uses."""
    ledger, index = Ledger(RESULTS, plan.jobs), ShardIndex(shard_files(RESULTS), verify)
    planner = ShardPlanner(RESULTS, index, "survey", shard_seconds, cores)
    due, used = [], []
    for name, job in plan.jobs.items():
        if not ledger.is_due(name):
            used += ledger.receipts[name].shards
        elif not job.optional:
            shards, simulations = planner.supply(job, plan.parts.get(name, []))
            used += shards
            due += [*simulations, job]
    return due, {RESULTS / shard for shard in used}


def print_plan(settings: Settings, cores: int) -> None:
    plan = make_plan(settings)
    totals: dict[str, Counter[str]] = {job.subject: Counter() for job in plan.jobs.values()}
    for job in survey(plan, settings.shard_seconds, cores)[0]:
        work: dict[str, Any] = {"jobs": 1, "seconds": job.seconds}
        totals[job.subject].update(work)
    for name, study in plan.studies.items():
        if plan.jobs[name].stage == "merge":  # The shards take about as much as runs.nc.
            disk = 2 * layout_of(study).result_bytes + layout_of(study).trajectory_bytes
            totals[plan.jobs[name].subject].update(runs=study.runs, disk=disk)
        elif study.search:
            tried = round(study.runs * (1 + study.search_work(study.search["budget"])))
            totals[plan.jobs[name].subject].update(runs=tried, disk=layout_of(study).result_bytes)
    rows = [(subject or "report", row) for subject, row in totals.items()]
    rows.append(("total", sum(totals.values(), Counter())))

    width = max(len(name) for name, _ in rows)
    print(f"{'study':{width}} {'runs':>12} {'jobs to do':>11} {'core-hours':>15} {'disk':>12}")
    for name, row in rows:
        runs, size = (f"{row['runs']:,}", _size(row["disk"])) if row["runs"] else ("", "")
        hours = row["seconds"] / 3600
        print(f"{name:{width}} {runs:>12} {row['jobs']:>11,} {hours:>15,.3f} {size:>12}".rstrip())
    print("Core-hours assume that no run settles early, and disk that nothing compresses.")
    for name, study in settings.studies.items():
        print(f"\n{name}")
        for line in [*study.summary(), *(f"Note: {remark}" for remark in study.remarks())]:
            print(f"  {line}")


def clean(configs: list[Settings], delete: bool) -> None:
    """List the shards that none of the configs uses."""
    if delete:
        lock_results(RESULTS)
    used: set[Path] = set()
    for settings in configs:
        used |= survey(make_plan(settings), settings.shard_seconds, 1, verify=True)[1]
    unused = [path for path in shard_files(RESULTS) if path not in used]
    size = _size(sum(path.stat().st_size for path in unused))
    for path in unused:
        print(path)
        if delete:
            path.unlink()
            if not any(path.parent.iterdir()):
                path.parent.rmdir()
    hint = "; --delete removes them" if unused else ""
    print(f"{len(unused)} unused shards, {size}{': deleted' if delete else hint}.")
