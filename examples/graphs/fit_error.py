"""How near the L-AdNN's Wx comes to the full network's, on orbits that its fit never saw."""

import numpy as np

import adnn

TRIALS = 20

errors = {"l-adnn": [], "adnn": []}
for trial in range(TRIALS):
    full = adnn.Network("adachi", "adnn", seed=1, trial=trial)
    x = full.run(None, 2000, transient=5000, start="random").x.values.T
    wanted = full.weights @ x
    for variant, found in errors.items():
        tree = adnn.Network("adachi", variant, graph="tree", trial=trial).weights
        found.append(np.linalg.norm(tree @ x - wanted) / np.linalg.norm(wanted))

for name, found in zip(("L-AdNN", "Unfitted tree"), errors.values(), strict=True):
    print(f"{name}: relative error {np.mean(found):.2f} ({min(found):.2f} to {max(found):.2f})")
