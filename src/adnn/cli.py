"""The `adnn` command."""

import argparse
from pathlib import Path

from adnn.pipeline import files, template
from adnn.pipeline.launch import lock_results, plain_errors
from adnn.pipeline.plan import make_plan
from adnn.pipeline.settings import DEFAULT_CONFIG, load_settings


def _size(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.1f} MB"


def init(given: argparse.Namespace) -> None:
    for path in template.start_folder(given.folder):
        print(f"Kept the existing {path}.")
    print(f"Edit {given.folder / 'config.yaml'}, then run `snakemake --cores N` in {given.folder}.")


def plan(given: argparse.Namespace) -> None:
    settings = load_settings(given.configfile)
    jobs = [job for job in make_plan(settings, given.cores).jobs.values() if not job.is_current]
    rows = []
    for name, study in settings.studies.items():
        disk = study.result_bytes + study.trajectory_bytes + study.runs * study.bytes_per_run
        rows.append((name, study.runs, [job for job in jobs if job.subject == name], disk))
    others = [job for job in jobs if job.subject not in settings.studies]
    rows.append(("paper, report" if settings.paper else "report", 0, others, 0))
    rows.append(("total", sum(row[1] for row in rows), jobs, sum(row[3] for row in rows)))
    width = max(len(row[0]) for row in rows)
    print(f"{'study':{width}} {'runs':>12} {'jobs to do':>11} {'core-hours':>11} {'disk':>12}")
    for name, runs, own, disk in rows:
        hours = sum(job.seconds for job in own) / 3600
        sizes = (f"{runs:,}", _size(disk)) if runs else ("", "")
        print(f"{name:{width}} {sizes[0]:>12} {len(own):>11,} {hours:>11,.3f} {sizes[1]:>12}")
    print("Core-hours assume that no run settles early, and disk that nothing compresses.")


def clean(given: argparse.Namespace) -> None:
    configs = [load_settings([path]) for path in given.configfile or [DEFAULT_CONFIG]]
    if given.delete:
        lock_results()
    merges = [job for settings in configs for job in make_plan(settings, 1).of_stage("merge")]
    used = {Path(path) for job in merges for path in job.arguments["shards"]}
    unused = sorted(set(files.SHARDS.glob("*/*.npz")) - used)
    size = _size(sum(path.stat().st_size for path in unused))
    for path in unused:
        print(path)
        if given.delete:
            path.unlink()
            if not any(path.parent.iterdir()):
                path.parent.rmdir()
    hint = "; --delete removes them" * bool(unused)
    print(f"{len(unused)} unused shards, {size}{': deleted' if given.delete else hint}.")


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="adnn", description="Tools around the workflow, which `snakemake --cores N` runs."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    configs = argparse.ArgumentParser(add_help=False)
    configs.add_argument(
        "--configfile",
        type=Path,
        nargs="+",
        action="extend",
        default=[],
        help="config.yaml if left out",
    )

    command = commands.add_parser("init", help="start a study folder")
    command.add_argument("folder", type=Path)
    command.set_defaults(action=init)

    command = commands.add_parser("plan", parents=[configs], help="estimate runs, time and disk")
    command.add_argument("--cores", type=int, default=1, choices=range(1, 2**16), metavar="N")
    command.set_defaults(action=plan)

    command = commands.add_parser("clean", parents=[configs], help="list shards that no study uses")
    command.add_argument("--delete", action="store_true", help="delete them")
    command.set_defaults(action=clean)

    command = commands.add_parser("schema", help="print the config's JSON schema")
    command.set_defaults(action=lambda _: print(template.config_schema(), end=""))

    given = parser.parse_args(arguments)
    with plain_errors():
        given.action(given)
