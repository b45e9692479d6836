"""The `adnn` command. It imports little until it knows its task, so that jobs start quickly."""

import argparse
import atexit
import gc
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from adnn.base.errors import InputError
from adnn.pipeline.exits import plain_errors

if TYPE_CHECKING:
    from adnn.pipeline.settings import Settings

# The commands that the rules in workflow/ run.
_JOBS = {
    "simulate": "compute one shard of runs",
    "merge": "join shards into a netCDF file",
    "search": "search for a study's best points, and run them again",
    "tables": "write a study's CSV tables",
    "figures": "draw a study's figures",
    "report": "write report.html",
    "paper-experiments": "run a group of the paper's small experiments",
    "paper-claims": "judge the paper's claims",
    "paper-figures": "redraw the paper's figures",
}


def _init(given: argparse.Namespace) -> None:
    from adnn.pipeline.template import start_folder

    for note in start_folder(given.folder, given.refresh):
        print(note)
    print(f"Edit {given.folder / 'config.yaml'}, then run `snakemake --cores N` in its folder.")


def _schema(_: argparse.Namespace) -> None:
    from adnn.pipeline.template import config_schema

    print(config_schema(), end="")


def _settings(given: argparse.Namespace) -> "Settings":
    from adnn.pipeline.settings import DEFAULT_CONFIG, load_settings

    overrides: dict[str, Any] = {}
    if given.config:
        from snakemake.cli import parse_config

        try:
            overrides = parse_config(given.config)
        except ValueError as error:
            raise InputError(f"--config: {error}") from None
    return load_settings(given.configfile or [DEFAULT_CONFIG], overrides)


def _plan(given: argparse.Namespace) -> None:
    from adnn.pipeline.survey import print_plan

    print_plan(_settings(given), given.cores)


def _clean(given: argparse.Namespace) -> None:
    from adnn.pipeline.settings import load_settings
    from adnn.pipeline.survey import clean

    configs = [_settings(given)] + [load_settings(files, {}) for files in given.also]
    clean(configs, given.delete)


def _job(given: argparse.Namespace) -> None:
    # Idle BLAS threads each map 39 MB, which some schedulers count against the job.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    # The garbage collector would search the libraries' objects in vain, as they load and at exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    from adnn.pipeline.run_job import run_job

    run_job(given.command, given.request, given.inputs, given.output, given.threads)


def _cores(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"should be a whole number of 1 or more, not {text}")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    """Each command sets `action` to the function that carries it out."""
    parser = argparse.ArgumentParser(
        prog="adnn", description="Tools around the workflow, which `snakemake --cores N` runs."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    configs = argparse.ArgumentParser(add_help=False)  # the options that plan and clean share
    several: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
    layers = "later files update earlier ones, as in Snakemake; config.yaml if left out"
    configs.add_argument("--configfile", type=Path, metavar="FILE", help=layers, **several)
    configs.add_argument("--config", metavar="KEY=VALUE", help="as in Snakemake", **several)

    command = commands.add_parser("init", help="start a study folder")
    command.add_argument("folder", type=Path)
    renew = "after an upgrade, renew its schema and profiles; your own settings are kept"
    command.add_argument("--refresh", action="store_true", help=renew)
    command.set_defaults(action=_init)

    command = commands.add_parser("plan", parents=[configs], help="estimate runs, time and disk")
    command.add_argument("--cores", type=_cores, default=1, metavar="N")
    command.set_defaults(action=_plan)

    command = commands.add_parser("clean", parents=[configs], help="list shards that no study uses")
    command.add_argument("--delete", action="store_true", help="delete them")
    command.add_argument(
        "--also",
        type=Path,
        nargs="+",
        action="append",
        default=[],
        metavar="FILE",
        help="keep the shards of another config that shares the folder; may be repeated",
    )
    command.set_defaults(action=_clean)

    command = commands.add_parser("schema", help="print the config's JSON schema")
    command.set_defaults(action=_schema)

    for name, purpose in _JOBS.items():
        command = commands.add_parser(name, help=f"a job of the workflow: {purpose}")
        command.add_argument("request", type=Path, help="as Snakemake left it in .snakemake/adnn/")
        command.add_argument("inputs", type=Path, nargs="*", help="the shards or results to read")
        command.add_argument("--output", type=Path, nargs="+", required=True, metavar="FILE")
        command.add_argument("--threads", type=_cores, default=1, metavar="N")
        command.set_defaults(action=_job)
    return parser


def main(arguments: list[str] | None = None) -> None:
    given = _parser().parse_args(arguments)
    with plain_errors():
        given.action(given)
