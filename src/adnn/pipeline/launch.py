"""What the Snakefile calls: plan before the DAG is built, and begin before the first job."""

import sys
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from adnn.errors import InputError
from adnn.pipeline import files
from adnn.pipeline.job import Plan
from adnn.pipeline.plan import OPTIONAL, make_plan
from adnn.pipeline.settings import load_settings

_held: list[FileLock] = []


@contextmanager
def plain_errors() -> Iterator[None]:
    """End on bad input with its message alone."""
    try:
        yield
    except InputError as error:
        sys.exit(f"error: {error}")


def plan_workflow(
    config_files: Sequence[Any], overrides: Mapping[str, Any], cores: Any, main: bool
) -> Plan:
    """A cluster job parses the Snakefile again, and must see the plan that it was started from."""
    if not main:
        return Plan.load()
    with plain_errors():
        settings = load_settings([Path(file) for file in config_files], overrides)
    plan = make_plan(settings, cores if isinstance(cores, int) else 1)
    for path in plan.damaged:
        print(f"The shard {path} is damaged; its runs will be computed again.", file=sys.stderr)
    return plan


def lock_results() -> None:
    """Hold results/ until this process ends. The system frees the lock even after kill -9."""
    files.STATE.mkdir(parents=True, exist_ok=True)
    lock = FileLock(files.LOCK.absolute(), timeout=0, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(
            f"another run is already working in {Path.cwd()}; wait for it to end, or stop it"
        ) from None
    _held.append(lock)


def begin(plan: Plan) -> None:
    """Claim the folder, publish the plan, and clear away what would otherwise mislead."""
    with plain_errors():
        lock_results()
    files.write_text(files.LAUNCH, uuid.uuid4().hex)
    plan.save()
    Path("logs").mkdir(exist_ok=True)  # A cluster opens its own log there before the job starts.
    wanted = {Path(path) for path in plan.targets}
    leftovers = [
        *files.RESULTS.rglob(files.PARTIAL),
        *map(Path, plan.damaged),
        *({files.RESULTS / study / name for study in plan.studies for name in OPTIONAL} - wanted),
    ]
    for path in leftovers:
        path.unlink(missing_ok=True)
