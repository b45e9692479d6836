"""The table of steps to lock and to release."""

import numpy as np
import pandas as pd
import xarray as xr

from adnn.analysis.intervals import wilson

PROMPT = 200  # A switch within this many steps counts as prompt.


def switching_table(switching: xr.Dataset) -> pd.DataFrame:
    """One row per variant and segment, and one for the slowest switch of each whole schedule."""
    rows = []
    labels = switching["switch"].coords.to_dataset().to_dataframe()
    described: list[dict] = labels[["stimulus", "noise", "switch"]].to_dict("records")
    for variant in switching["variant"].values:
        own = switching.sel(variant=variant)
        steps = own["switch_steps"].values[~own["repeat"].values]
        columns = [*enumerate(steps.T), ("all", steps.max(axis=1))]
        for (segment, taken), label in zip(columns, [*described, {}], strict=True):
            made, prompt = taken[~np.isnan(taken)], np.mean(taken <= PROMPT)
            low, high = wilson(prompt, len(taken))
            rows.append(
                {"variant": variant, "segment": segment, **label, "runs": len(taken)}
                | {"switched": len(made) / len(taken), f"within_{PROMPT}": prompt}
                | {"within_low": low, "within_high": high}
                | {"median_steps": np.median(made) if len(made) else np.nan}
                | {"most_steps": made.max() if len(made) else np.nan}
            )
    return pd.DataFrame(rows)
