"""What a network answers to each class of cue, beside the baselines."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from adnn.analysis.rates import nearest_rule, point_blocks, to_table, totals
from adnn.measures.outcomes import Regime

NONE = "(none)"


def _answers(runs: xr.Dataset) -> dict[str, xr.DataArray]:
    seen = runs["hits"] > 0
    locked = (runs["regime"] == Regime.PERIODIC) & (seen.sum("pattern") == 1)
    answers = {
        "network": seen.argmax("pattern").where(locked, -1),
        "nearest_rule": nearest_rule(runs),
        "hopfield": runs["hopfield"],
    }
    choices = xr.DataArray(np.append(np.arange(runs.sizes["pattern"]), -1), dims="answer")
    return {method: answer == choices for method, answer in answers.items()}


def confusion(runs: xr.Dataset) -> xr.Dataset:
    """Counts of distinct runs over (`truth`, `answer`), for the user's cues and untrained ones.

    The network answers with a pattern if it is periodic and shows that pattern alone.
    """
    runs = runs.isel(stimulus=np.flatnonzero(runs["kind"].isin(["cue", "untrained"])))
    truth = runs["target"].where(runs["target"] != "", NONE).rename("truth")
    counts = totals(runs, _answers, truth)
    counts = counts.assign_coords(answer=[*runs["pattern"].values, NONE])
    return counts.transpose(..., "truth", "answer")


def confusion_blocks(runs: xr.Dataset) -> Iterator[pd.DataFrame]:
    for block in point_blocks(runs):
        yield to_table(confusion(block), ["network", "nearest_rule", "hopfield"])


def answer_blocks(runs: xr.Dataset) -> Iterator[pd.DataFrame]:
    """The accepted, wrong and rejected shares per method and kind."""
    for block in point_blocks(runs):
        counts = confusion(block).to_dataarray("method")
        kind = xr.where(counts["truth"] == NONE, "untrained", "cue").rename("kind")
        rejected = counts["answer"] == NONE
        accepted = (counts["answer"] == counts["truth"]) & ~rejected
        cases = {"accepted": accepted, "wrong": ~accepted & ~rejected, "rejected": rejected}
        total = counts.sum("answer").groupby(kind).sum()
        shares = {
            n: (counts * case).sum("answer").groupby(kind).sum() / total
            for n, case in cases.items()
        }
        summary = xr.Dataset({"runs": total, **shares}).transpose(..., "method", "kind")
        yield to_table(summary, ["runs", *cases])
