"""Opens, reads, closes and forgets result files in a seeded random order. A test runs this as a
child process, since the faults that it looks for kill Python.

    python open_at_random.py adnn|xarray SEED THREADS STEPS FILE...
"""

import copy
import gc
import pickle
import random
import sys
from concurrent.futures import ThreadPoolExecutor

import xarray as xr

import adnn

opener, seed, threads, steps, *paths = sys.argv[1:]
open_file = adnn.open_results if opener == "adnn" else xr.open_dataset
expected = {}
for path in paths:
    with open_file(path) as dataset:
        expected[path] = dataset.load()
held = [None] * 8  # All threads share these, so one closes or drops what another is reading.
gc.freeze()  # Collecting is then quick.


def act(rng):
    for _ in range(int(steps)):
        slot = rng.randrange(len(held))
        action = rng.choice(["open", "open", "close", "drop", "collect", "copy", "read", "read"])
        if (entry := held[slot]) is None or action == "open":
            path = rng.choice(paths)
            held[slot] = path, open_file(path)
            continue
        path, dataset = entry
        if action == "close":
            dataset.close()
        elif action == "drop":
            cycle = [entry]
            cycle.append(cycle)  # Only the collector frees it, at some later time.
            held[slot] = None
        elif action == "collect":
            gc.collect()
        elif action == "copy":
            duplicate = rng.choice([copy.deepcopy, lambda d: pickle.loads(pickle.dumps(d))])
            held[rng.randrange(len(held))] = path, duplicate(dataset)
        else:
            variable = rng.choice(sorted(dataset.variables))
            cut = {
                dim: rng.randrange(size) for dim, size in dataset[variable].sizes.items() if size
            }
            found = dataset[variable].variable.isel(cut)
            assert found.equals(expected[path][variable].variable.isel(cut)), (path, variable)


generators = [random.Random(f"{seed} {thread}") for thread in range(int(threads))]
with ThreadPoolExecutor(len(generators)) as pool:
    list(pool.map(act, generators))
