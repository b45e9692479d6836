"""Which code made a result."""

import json
import platform
import subprocess
from contextlib import suppress
from functools import cache
from importlib import metadata

from adnn.base.fingerprint import PACKAGE

_LIBRARIES = ("numpy", "numba", "llvmlite", "scipy", "xarray", "netCDF4", "snakemake")


def _commit() -> str:
    """The commit of the clone in use, or the one that this installed copy was built from."""
    clone = PACKAGE.parent.parent
    if (clone / ".git").exists():
        command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        with suppress(OSError, subprocess.CalledProcessError):
            return subprocess.check_output(
                command, cwd=clone, text=True, stderr=subprocess.DEVNULL
            ).strip()
    built = PACKAGE / "commit"
    return built.read_text().strip() if built.exists() else "unknown"


@cache
def provenance() -> dict[str, str]:
    libraries = {name: metadata.version(name) for name in _LIBRARIES}
    return {
        "adnn_version": metadata.version("adnn"),
        "commit": _commit(),
        "libraries": json.dumps({"python": platform.python_version(), **libraries}),
    }
