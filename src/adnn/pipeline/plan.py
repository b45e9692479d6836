"""From settings to jobs. Planning reads results/ and writes nothing."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from adnn.fingerprint import digest
from adnn.paper import contents
from adnn.pipeline.files import RESULTS
from adnn.pipeline.job import Job, Plan
from adnn.pipeline.settings import Settings
from adnn.pipeline.shards import ShardStore
from adnn.pipeline.sources import stage_digest
from adnn.study.cost import box_seconds, working_bytes
from adnn.study.grid import whole_box
from adnn.study.spec import Study

# Files that a study has only while its config asks for them.
OPTIONAL = (
    *("trajectories.nc", "bifurcation.nc", "switching.nc"),
    *("switching.csv", "confusion.csv", "answers.csv"),
)
_BYTES_PER_SECOND = 10e6  # through compression


def make_plan(settings: Settings, cores: int) -> Plan:
    store = ShardStore(settings.shard_seconds, cores)
    jobs = [job for pair in settings.studies.items() for job in _study_jobs(*pair, store)]
    if settings.paper:
        jobs += _paper_jobs(settings.paper)
    shown = [job for job in jobs if job.stage in ("tables", "figures", "claims", "plates")]
    facts = [
        (name, {"note": study.note, "swept": ["variant", *study.sizes], "runs": study.runs})
        for name, study in settings.studies.items()
    ]
    arguments = {"studies": facts, "paper": bool(settings.paper)}
    jobs.append(_job("report", "all", [RESULTS / "report.html"], shown, arguments))
    studies = {name: study.to_json() for name, study in settings.studies.items()}
    return Plan({job.name: job for job in jobs}, studies, sorted(map(str, store.damaged)))


def _job(
    stage: str, subject: str, outputs: list[Path], after: list[Job], arguments: dict[str, Any]
) -> Job:
    slug = re.sub("[^a-z0-9]", "_", subject)
    if slug != subject.replace("-", "_") or "_" in subject:  # Unlike names must stay unlike.
        slug += f"_{digest(subject)[:6]}"
    fingerprint = digest(stage_digest(stage), [job.fingerprint for job in after], arguments)
    inputs = [path for job in after for path in (job.stamp, *job.outputs)]
    paths = list(map(str, outputs))
    return Job(f"{stage}_{slug}", stage, subject, fingerprint, inputs, paths, arguments=arguments)


def _study_jobs(name: str, study: Study, store: ShardStore) -> Iterator[Job]:
    folder = RESULTS / name
    made_from = {"made_from": digest(stage_digest("simulate"), study.to_json())}
    seconds = sum(box_seconds(study, whole_box(study, v)) for v in study.values("variant"))

    def dataset(stage: str, file: str, cost: float) -> Job:
        return replace(_job(stage, name, [folder / file], [], made_from), seconds=cost)

    merge = dataset("merge", "runs.nc", study.result_bytes / _BYTES_PER_SECOND)
    planned = set(store.new)
    shards = store.cover(study, verify=not merge.is_current)
    if merge.is_current:  # Nothing would make them, so no later study may count on them.
        for path in set(store.new) - planned:
            del store.new[path]
    new = [path for path in shards if path in store.new]
    for path in (path for path in new if path not in planned):
        box = store.new[path]
        arguments = {"box": box.to_json(), "bytes": working_bytes(study, box)}
        cost = box_seconds(study, box)
        job = Job(shard_job(*path.parts[-2:]), "simulate", name, "", [], [str(path)])
        yield replace(job, seconds=cost, arguments=arguments, threads=store.threads(cost))
    yield replace(merge, inputs=list(map(str, new)), arguments={"shards": list(map(str, shards))})

    if study.trajectories:
        cost = seconds + study.trajectory_bytes / _BYTES_PER_SECOND
        yield dataset("trajectories", "trajectories.nc", cost)
    tabulated, drawn, tables = [merge], [merge], ["recognition.csv", "best.csv"]
    if any(stimulus.kind == "cue" for stimulus in study.stimuli):
        tables += ["confusion.csv", "answers.csv"]
    if study.bifurcation:
        drawn.append(dataset("bifurcation", "bifurcation.nc", seconds / study.trials))
        yield drawn[-1]
    if study.schedule:
        steps = sum(segment["steps"] for segment in study.schedule) * study.trials
        cost = 3e-8 * steps * study.neurons * len(study.values("variant"))
        drawn.append(dataset("switching", "switching.nc", cost))
        tabulated.append(drawn[-1])
        tables.append("switching.csv")
        yield drawn[-1]
    yield _job("tables", name, [folder / table for table in tables], tabulated, {})
    yield _job("figures", name, [folder / "figures"], drawn, {})


def shard_job(folder: str, file: str) -> str:
    """The name of the job that makes a shard."""
    return f"{folder}/{file.removesuffix('.npz')}"


def _paper_jobs(bitmaps: dict[str, Any]) -> Iterator[Job]:
    folder = RESULTS / "paper"
    experiments = []
    for group, (names, seconds) in contents.EXPERIMENTS.items():
        arguments: dict[str, Any] = {"group": group, "kernel": stage_digest("simulate")}
        arguments |= {"bitmaps": bitmaps} if group in contents.ON_BITMAPS else {}
        outputs = [folder / "data" / f"{name}.nc" for name in names]
        job = _job("experiments", f"paper-{group}", outputs, [], arguments)
        experiments.append(replace(job, seconds=seconds))
    yield from experiments
    yield _job("claims", "paper", [folder / "claims.csv", folder / "table1.csv"], experiments, {})
    figures = [folder / "figures" / name for name in contents.FIGURE_FILES]
    yield _job("plates", "paper", figures, experiments, {})
