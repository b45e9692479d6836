"""Time and peak memory of whole workflows, at a usual size and at ten times that (Linux only).

uv run python benchmarks/scale.py
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from adnn.pipeline.template import start_folder

SNAKEMAKE = [sys.executable, "-m", "snakemake", "--cores", "2"]
# Memory does not depend on the steps, so the large sweeps take few and stress everything else.
BRIEF = {"stored": "adachi", "stimuli": ["stored"], "transient": 20, "steps": 20}
RESTLESS = {"stored": "adachi", "variant": "gated-adnn", "stimuli": ["rest"]}


def span(count):
    return {"start": 0.5, "stop": 0.95, "num": count}


CASES = {
    "trials": {
        f"{size} million runs, on 10 points": {
            **BRIEF,
            "k_r": span(10),
            "noise": 0.2,
            "trials": 25_000 * size,
        }
        for size in (1, 10)
    },
    "points": {
        f"{size} million runs, 4 per point": {**BRIEF, "k_r": span(500), "a": span(500 * size)}
        for size in (1, 10)
    },
    "images": {
        f"20 images of {side} x {side}": {
            "stored": {"random": 20, "shape": [side, side]},
            "noise": 0.1,
        }
        for side in (40, 128)
    },
    "steps": {
        f"one run of {size} million steps": {**RESTLESS, "steps": size * 10**6} for size in (1, 10)
    },
    "trajectories": {
        f"{0.24 * size:.2f} GB of trajectories": {
            **RESTLESS,
            "steps": size * 10**5,
            "trajectories": True,
        }
        for size in (1, 10)
    },
}


def measured(command, folder):
    """Seconds, and the peak MiB of the largest process."""
    began = time.perf_counter()
    with Path(folder, "output.log").open("w+") as log:
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(Path(log.name).read_text())
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def report(label, seconds, mebibytes):
    print(f"| {label} | {seconds:,.1f} | {mebibytes:,.0f} |")


def run_study(label, study):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.yaml").write_text(json.dumps({"studies": {"s": study}}))
        start_folder(Path(folder), refresh=False)
        report(label, *measured(SNAKEMAKE, folder))


def overheads():
    with tempfile.TemporaryDirectory() as folder:
        start_folder(Path(folder), refresh=False)
        os.environ["NUMBA_CACHE_DIR"] = str(Path(folder, "kernels"))
        report("the default config, compiling included", *measured(SNAKEMAKE, folder))
        report("its rerun with nothing to do", *measured(SNAKEMAKE, folder))
        Path(folder, "results").rename(Path(folder, "earlier"))
        report("its dry run", *measured([*SNAKEMAKE, "--dry-run"], folder))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    names = [*CASES, "overheads"]
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    wanted = parser.parse_args().only
    warm_up = "import adnn; adnn.sweep('adachi', steps=1, trajectories=True)"
    subprocess.run([sys.executable, "-c", warm_up], check=True)
    print("| Workflow | Seconds | Peak MiB |\n|---|---|---|")
    for label, study in (pair for name in CASES if name in wanted for pair in CASES[name].items()):
        run_study(label, study)
    if "overheads" in wanted:
        overheads()
