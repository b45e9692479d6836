"""One run of the workflow: its hold on results/, and the orders that it leaves for its jobs."""

import fcntl
import json
import shutil
import sys
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import yaml

from adnn.errors import InputError
from adnn.pipeline.files import read_json

INTERRUPTED = "Interrupted."
_held: list[IO[str]] = []


@contextmanager
def plain_errors() -> Iterator[None]:
    """End on bad input, or on Ctrl-C, with one line."""
    try:
        yield
    except InputError as error:
        sys.exit(f"error: {error}")
    except BrokenPipeError:  # as after `| head`
        sys.exit(141)
    except OSError as error:
        place = f"{error.filename!s:.200}: " if error.filename else ""
        sys.exit(f"error: {place}{error.strerror or error}")
    except KeyboardInterrupt:
        print(INTERRUPTED, file=sys.stderr)
        sys.exit(130)


def snakemakes_locks() -> list[Path]:
    return list(Path(".snakemake/locks").glob("*.lock"))


def lock_results(results: Path) -> bool:
    """Hold results/ until this process ends, even by kill -9. False if the disk has no locks."""
    results.mkdir(parents=True, exist_ok=True)
    _held.append((results / ".lock").open("a"))
    try:
        fcntl.flock(_held[-1], fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise InputError(
            f"another run is already working in {Path.cwd()}; wait for it to end, or stop it"
        ) from None
    except OSError:
        if snakemakes_locks():
            raise InputError(
                "this file system has no flock, and Snakemake's own lock is taken; if no other "
                "run is working here, run `snakemake --unlock`"
            ) from None
        return False
    return True


class _Dumper(yaml.SafeDumper):
    pass


_Dumper.add_representer(OrderedDict, _Dumper.represent_dict)  # as a JSON config is read


@dataclass(frozen=True)
class Launch:
    """A folder that lasts as long as its run. A job that finds it gone has been superseded."""

    folder: Path

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def config(self) -> Path:
        return self.folder / "config.yaml"

    @property
    def is_alive(self) -> bool:
        return self.config.exists()

    def others(self) -> list[Path]:
        """What is left of runs that were killed."""
        return [path for path in self.folder.parent.glob("*") if path != self.folder]

    def open(self, config: Mapping[str, Any]) -> None:
        for folder in self.others():
            Launch(folder).close()
        (self.folder / "progress").mkdir(parents=True)
        self.config.write_text(yaml.dump(dict(config), Dumper=_Dumper, sort_keys=False))

    def close(self) -> None:
        self.config.unlink(missing_ok=True)
        shutil.rmtree(self.folder, ignore_errors=True)

    def put(self, name: str, value: Any) -> None:
        path = self.folder / f"{name}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(value), encoding="utf-8")

    def get(self, name: str) -> Any:
        return read_json(self.folder / f"{name}.json")

    def _progress_file(self, task: str) -> Path:
        return self.folder / "progress" / task.replace("/", ",")

    def report_progress(self, task: str, share: float) -> None:
        with suppress(OSError):
            self._progress_file(task).write_text(f"{share:.6f}")

    def progress(self, task: str) -> float | None:
        try:
            return float(self._progress_file(task).read_text())
        except (OSError, ValueError):  # not started, or being written
            return None
