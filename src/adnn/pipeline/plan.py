"""What a config asks for: each job's files, and the recipe that they must have been made by.

A plain study named `noise` gives the jobs merge/noise, tables/noise and figures/noise, and one for
each figure that it can draw on request. The plan depends on nothing in results/. So it lacks the
jobs that compute shards, and has the parts of each dataset in their place.
"""

from dataclasses import dataclass, field, replace
from typing import Any

from adnn.analysis.table_files import table_names
from adnn.api.config import PaperConfig, make_study
from adnn.base.errors import under_key
from adnn.base.fingerprint import digest
from adnn.figures.defaults import is_one_system
from adnn.figures.keys import figure_names, optional_figures
from adnn.paper import contents
from adnn.paper.bitmaps import load_bitmaps
from adnn.pipeline.job import Job
from adnn.pipeline.parts import Part, parts_of, users_files, watched_sources
from adnn.pipeline.settings import Settings
from adnn.pipeline.shards import useful_threads
from adnn.pipeline.stage_code import stage_digest
from adnn.study.memory.layout import layout_of
from adnn.study.points import generation_size
from adnn.study.spec import Study

_BYTES_PER_SECOND = 20e6  # through compression
_LIGHT_SECONDS = 3.0  # what a job takes that has next to nothing to do
_KEEP_NO_SHARDS = ("search", "trajectories")  # To run these stages again means to simulate again.


@dataclass
class Plan:
    """All three are keyed by the job's name."""

    jobs: dict[str, Job] = field(default_factory=dict)  # each after those that it reads
    parts: dict[str, list[Part]] = field(default_factory=dict)  # of the jobs that join shards
    studies: dict[str, Study] = field(default_factory=dict)  # behind the jobs that write datasets

    def add(self, job: Job, depends_on: Any = None) -> str:
        """Add a job, with its recipe, and return its name.

        `depends_on` is all that its results depend on, beside its code and the jobs that it reads.
        """
        recipes_read = [self.jobs[name].recipe for name in job.after]
        recipe = digest(stage_digest(job.stage), depends_on, recipes_read)
        recipe_of_values = recipe if job.stage in _KEEP_NO_SHARDS else ""
        if job.name in self.studies:  # A dataset also holds the source of its models.
            recipe = digest(recipe, self.studies[job.name].sources_digest)
        self.jobs[job.name] = replace(job, recipe=recipe, recipe_of_values=recipe_of_values)
        return job.name

    def add_dataset(self, name: str, stage: str, output: str, study: Study, size: int = 0) -> str:
        """Add the job that joins shards into a netCDF file of about `size` bytes."""
        subject, _, file = output.partition("/")
        kind = name.partition("/")[0]
        self.studies[name] = study
        self.parts[name] = parts_of(study, kind, name)
        job = Job(
            name,
            stage,
            title="datasets" if subject == "paper" else file,
            outputs=[output],
            arguments={"study": study.to_json(), "kind": kind},
            seconds=_LIGHT_SECONDS + size / _BYTES_PER_SECOND,
        )
        return self.add(job, depends_on=[study.digest, [part.label for part in self.parts[name]]])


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


def _add_study(plan: Plan, name: str, study: Study, shard_seconds: float) -> None:
    layout = layout_of(study)

    def add_dataset(kind: str, stage: str, file: str, size: int = 0) -> str:
        return plan.add_dataset(f"{kind}/{name}", stage, f"{name}/{file}", study, size)

    if study.search:
        for_tables = [_add_search(plan, name, study, shard_seconds)]
    else:
        for_tables = [add_dataset("merge", "merge", "runs.nc", layout.result_bytes)]
    if study.schedule:
        for_tables.append(add_dataset("switching", "protocol", "switching.nc"))
    for_figures = list(for_tables)
    if study.bifurcation:
        for_figures.append(add_dataset("bifurcation", "protocol", "bifurcation.nc"))
    if study.trajectories:
        size = layout.trajectory_bytes
        for_figures.append(add_dataset("trajectories", "trajectories", "trajectories.nc", size))

    tables = Job(
        f"tables/{name}",
        stage="tables",
        title="tables",
        outputs=[f"{name}/{file}" for file in table_names(study)],
        arguments={"study": study.to_json()},
        after=for_tables,
        seconds=_LIGHT_SECONDS + layout.result_bytes / _BYTES_PER_SECOND,
    )
    plan.add(tables)
    figures = Job(
        f"figures/{name}",
        stage="figures",
        title="figures",
        outputs=[f"{name}/figures/{file}" for file in figure_names(study)],
        arguments=tables.arguments,
        after=for_figures,
        seconds=tables.seconds,
    )
    if is_one_system(study) and not study.trajectories:  # Its phase portrait repeats a trial.
        parts = plan.parts[f"merge/{name}"]
        seconds = figures.seconds + sum(part.seconds for part in parts) / study.trials
        figures = replace(figures, seconds=seconds, unchanged=users_files(parts))
    plan.add(figures, depends_on=study.figures)
    for stem in optional_figures(study):
        files = [f"{name}/figures/{stem}.png", f"{name}/figures/{stem}.pdf"]
        job_name = f"figure/{name}/{stem}"
        plan.add(replace(figures, name=job_name, title=stem, outputs=files, optional=True))


def _add_search(plan: Plan, name: str, study: Study, shard_seconds: float) -> str:
    """A search is one job, since each generation depends on the last.

    Its winners are not known yet, so the study has points that stand in for them. Their parts give
    the job's recipe, and its cost as a multiple of theirs.
    """
    assert study.search is not None
    job_name = f"search/{name}"
    plan.studies[job_name] = study
    parts = parts_of(study, "search", job_name)
    budget = study.search["budget"]
    seconds = (1 + study.search_work(budget)) * sum(part.seconds for part in parts)
    held_at_once = max(1, study.search_work(generation_size(budget)))
    labels = [part.label for part in parts]
    # Each whole number may give other equations, and the stand-ins have only a few of them. So a
    # search over whole numbers depends on the whole text of its models.
    models = []
    if any(study.possible_axes[axis].kind == "whole" for axis in study.points):
        models = [variant.digest for variant in study.variants.values()]
    job = Job(
        job_name,
        stage="search",
        title="search",
        outputs=[f"{name}/runs.nc"],
        arguments={"study": study.to_json(), "shard_seconds": shard_seconds},
        watched=watched_sources(parts),
        unchanged=users_files(parts),
        seconds=_LIGHT_SECONDS + seconds,
        threads=useful_threads(seconds),
        working_bytes=int(held_at_once * sum(part.working_bytes for part in parts)),
    )
    return plan.add(job, depends_on=[study.digest, labels, models])


def _add_paper(plan: Plan, config: PaperConfig) -> None:
    datasets = []
    for name, keys in contents.studies(config).items():
        study = make_study(**keys)
        output = f"paper/data/{name}.nc"
        size = layout_of(study).result_bytes
        datasets.append(plan.add_dataset(f"paper_merge/{name}", "merge", output, study, size))

    bitmaps = load_bitmaps(config)
    for group, (names, seconds) in contents.EXPERIMENTS.items():
        experiments = Job(
            f"paper_experiments/{group}",
            stage="paper_experiments",
            title="small experiments",
            outputs=[f"paper/data/{name}.nc" for name in names],
            arguments={
                "group": group,
                "bitmaps": bitmaps if group in contents.ON_BITMAPS else None,
            },
            seconds=seconds,
        )
        datasets.append(plan.add(experiments, depends_on=experiments.arguments))

    tables = [f"paper/{file}" for file in contents.TABLE_FILES]
    plan.add(Job("paper_claims", "paper_claims", "verdicts", tables, after=datasets, seconds=5))
    figures = [f"paper/figures/{file}" for file in contents.FIGURE_FILES]
    plan.add(Job("paper_figures", "paper_figures", "figures", figures, after=datasets, seconds=30))


def _add_report(plan: Plan, settings: Settings) -> None:
    paper = settings.paper.model_dump(mode="json") if settings.paper else None
    remarks = [(name, study.remarks()) for name, study in settings.studies.items()]
    job = Job(
        "report",
        stage="report",
        title="report",
        outputs=["report.html"],
        arguments={
            "studies": {name: study.to_json() for name, study in settings.studies.items()},
            "keys": settings.keys,
            "paper": paper,
        },
        after=[name for name, job in plan.jobs.items() if not job.optional],
    )
    plan.add(job, depends_on=[remarks, paper])
