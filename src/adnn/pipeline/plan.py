"""What a config asks for: each job's files, and the recipe that they must have been made by."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from adnn.analysis.table_files import table_names
from adnn.api.config import PaperConfig, make_study
from adnn.base.errors import under_key
from adnn.base.fingerprint import digest
from adnn.figures.keys import figure_names, optional_figures
from adnn.paper import contents
from adnn.paper.bitmaps import load_bitmaps
from adnn.pipeline.job import Job
from adnn.pipeline.parts import Part, parts_of
from adnn.pipeline.settings import Settings
from adnn.pipeline.shards import useful_threads
from adnn.pipeline.stage_code import stage_digest
from adnn.study.memory.layout import layout_of
from adnn.study.memory.spec import MemoryStudy
from adnn.study.points import generation_size
from adnn.study.spec import Study

_BYTES_PER_SECOND = 20e6  # through compression
_LIGHT_SECONDS = 3.0
_KEEP_NO_SHARDS = ("search", "trajectories")


@dataclass
class Plan:
    jobs: dict[str, Job] = field(default_factory=dict)  # each after those that it reads
    parts: dict[str, list[Part]] = field(default_factory=dict)  # of the jobs that join shards
    studies: dict[str, Study] = field(default_factory=dict)  # behind the jobs that write datasets

    def add(
        self,
        name: str,
        stage: str,
        title: str,
        outputs: Sequence[str],
        asked: Any,
        after: Sequence[str] = (),
        **fields: Any,
    ) -> str:
        """`asked` is all of the config that the job depends on, beside what it reads."""
        recipe = digest(stage_digest(stage), asked, [self.jobs[job].recipe for job in after])
        if stage in _KEEP_NO_SHARDS:
            fields["recipe_of_values"] = recipe
        if name in self.studies:
            recipe = digest(recipe, self.studies[name].sources_digest)
        self.jobs[name] = Job(name, stage, title, [*outputs], recipe, after=[*after], **fields)
        return name

    def add_dataset(self, name: str, stage: str, output: str, study: Study, size: int = 0) -> str:
        """A netCDF file that is joined from shards."""
        subject, _, file = output.partition("/")
        kind = name.partition("/")[0]
        self.studies[name] = study
        self.parts[name] = parts = parts_of(study, kind, name)
        return self.add(
            name,
            stage,
            "datasets" if subject == "paper" else file,
            [output],
            asked=[study.digest, [part.label for part in parts]],
            arguments={"study": study.to_json(), "kind": kind},
            seconds=_LIGHT_SECONDS + size / _BYTES_PER_SECOND,
        )


def make_plan(settings: Settings) -> Plan:
    plan = Plan()
    for name, study in settings.studies.items():
        with under_key(f"studies.{name}"):
            _add_study(plan, name, study, settings.shard_seconds)
    if settings.paper:
        with under_key("paper"):
            _add_paper(plan, settings.paper)
    _add_report(plan, settings)
    return plan


def _add_search(plan: Plan, name: str, study: Study, shard_seconds: float) -> str:
    """One job, since each generation hangs on the last. The points that stand in give its key."""
    assert study.search is not None
    job, budget = f"search/{name}", study.search["budget"]
    plan.studies[job], parts = study, parts_of(study, "search", job)
    seconds = (1 + study.search_work(budget)) * sum(part.seconds for part in parts)
    at_once = max(1, study.search_work(generation_size(budget)))
    keys = [part.label for part in parts]
    # Each whole number may give other equations, and the stand-ins have only a few of them.
    has_forms = any(study.possible_axes[axis].kind == "whole" for axis in study.points)
    sources = [variant.digest for variant in study.variants.values() if has_forms]
    return plan.add(
        job,
        "search",
        "search",
        [f"{name}/runs.nc"],
        asked=[study.digest, keys, sources],
        arguments={"study": study.to_json(), "shard_seconds": shard_seconds},
        watched=sorted({path for part in parts for path in part.model.watched}),
        unchanged={path: known for part in parts for path, known in part.model.files.items()},
        seconds=_LIGHT_SECONDS + seconds,
        threads=useful_threads(seconds),
        working_bytes=int(at_once * sum(part.working_bytes for part in parts)),
    )


def _add_study(plan: Plan, name: str, study: Study, shard_seconds: float) -> None:
    def dataset(kind: str, stage: str, file: str, size: int = 0) -> str:
        return plan.add_dataset(f"{kind}/{name}", stage, f"{name}/{file}", study, size)

    if study.search:
        tabulated = [_add_search(plan, name, study, shard_seconds)]
    else:
        tabulated = [dataset("merge", "merge", "runs.nc", layout_of(study).result_bytes)]
    if isinstance(study, MemoryStudy) and study.schedule:
        tabulated.append(dataset("switching", "protocol", "switching.nc"))
    drawn = [*tabulated]
    if study.bifurcation:
        drawn.append(dataset("bifurcation", "protocol", "bifurcation.nc"))
    if study.trajectories:
        size = layout_of(study).trajectory_bytes
        drawn.append(dataset("trajectories", "trajectories", "trajectories.nc", size))

    common: dict[str, Any] = {
        "arguments": {"study": study.to_json()},
        "seconds": _LIGHT_SECONDS + layout_of(study).result_bytes / _BYTES_PER_SECOND,
    }
    tables = [f"{name}/{file}" for file in table_names(study)]
    plan.add(f"tables/{name}", "tables", "tables", tables, None, tabulated, **common)
    figures = [f"{name}/figures/{file}" for file in figure_names(study)]
    plan.add(f"figures/{name}", "figures", "figures", figures, study.figures, drawn, **common)
    for stem in optional_figures(study):
        files = [f"{name}/figures/{stem}.{form}" for form in ("png", "pdf")]
        job = f"figure/{name}/{stem}"
        plan.add(job, "figures", stem, files, None, drawn, optional=True, **common)


def _add_paper(plan: Plan, config: PaperConfig) -> None:
    data = []
    for name, keys in contents.studies(config).items():
        study, output = make_study(**keys), f"paper/data/{name}.nc"
        job = f"paper_merge/{name}"
        data.append(plan.add_dataset(job, "merge", output, study, layout_of(study).result_bytes))

    bitmaps = load_bitmaps(config)
    for group, (names, seconds) in contents.EXPERIMENTS.items():
        given = {"group": group, "bitmaps": bitmaps if group in contents.ON_BITMAPS else None}
        job, title = f"paper_experiments/{group}", "small experiments"
        files = [f"paper/data/{name}.nc" for name in names]
        plan.add(job, "paper_experiments", title, files, given, arguments=given, seconds=seconds)
        data.append(job)
    tables = [f"paper/{file}" for file in contents.TABLE_FILES]
    plan.add("paper_claims", "paper_claims", "verdicts", tables, None, data, seconds=5)
    figures = [f"paper/figures/{file}" for file in contents.FIGURE_FILES]
    plan.add("paper_figures", "paper_figures", "figures", figures, None, data, seconds=30)


def _add_report(plan: Plan, settings: Settings) -> None:
    paper = settings.paper.model_dump(mode="json") if settings.paper else None
    remarks = [(name, study.remarks()) for name, study in settings.studies.items()]
    arguments = {
        "studies": {name: study.to_json() for name, study in settings.studies.items()},
        "keys": settings.keys,
        "paper": paper,
    }
    after = [name for name, job in plan.jobs.items() if not job.optional]
    asked = [remarks, paper]
    plan.add("report", "report", "report", ["report.html"], asked, after, arguments=arguments)
