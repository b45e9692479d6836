"""What a network answers to each class of cue, beside the baselines."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from adnn.analysis.blocks import point_blocks
from adnn.analysis.cells import noise_prevents_periods
from adnn.analysis.checking import checked, grid_dims
from adnn.analysis.metadata import has_patterns
from adnn.analysis.outcomes import hopfield_answer, nearest_rule
from adnn.analysis.pieces import Piece, pieces
from adnn.analysis.point_columns import at_points, point_labels, point_table
from adnn.base.errors import InputError
from adnn.measures.regimes import Regime

NONE = "(none)"


def _network_answer(piece: Piece) -> np.ndarray:
    seen = piece.hits > 0
    locked = (piece.regime == Regime.PERIODIC) & (seen.sum(axis=-1) == 1)
    return np.where(locked, seen.argmax(axis=-1), -1)


METHODS = {"network": _network_answer, "nearest_rule": nearest_rule, "hopfield": hopfield_answer}


def _judged(runs: xr.Dataset) -> xr.Dataset:
    runs = checked(runs)
    judged = np.flatnonzero(runs["kind"].isin(["cue", "untrained"]) if has_patterns(runs) else [])
    if not len(judged):
        raise InputError("a confusion matrix needs stimuli of the kind cue or untrained")
    return runs.isel(stimulus=judged)


def _classes(runs: xr.Dataset) -> np.ndarray:
    return np.array([*runs["pattern"].values, NONE], object)


def _counts(block: xr.Dataset) -> pd.DataFrame:
    """The runs per point, truth and answer (as positions among the classes) that any method has."""
    classes = block.sizes["pattern"] + 1
    tallies = []
    for piece in pieces(block):
        point, stimulus, _ = np.nonzero(piece.counted)
        row = (point * classes + piece.target[stimulus, 0] % classes) * classes
        for method, answer in METHODS.items():
            cell, count = np.unique(
                row + answer(piece)[piece.counted] % classes, return_counts=True
            )
            tallies.append(pd.DataFrame({method: count}, index=cell))
    counts = pd.concat(tallies).groupby(level=0).sum().astype(int)
    row, answer_at = np.divmod(counts.index.to_numpy(), classes)
    point, truth = np.divmod(row, classes)
    return counts.assign(point=point, truth=truth, answer=answer_at)


def confusion(runs: xr.Dataset) -> xr.Dataset:
    """Counts of distinct runs over (`truth`, `answer`), for the user's cues and untrained ones.

    Both list the stored patterns in one order and then `(none)`, so right answers lie on the
    diagonal. The network answers with a pattern if it is periodic and shows that pattern alone.
    """
    runs = _judged(runs)
    dims, classes, counts = grid_dims(runs), _classes(runs), _counts(runs)
    noisy = noise_prevents_periods(runs).ravel()  # An answer needs a period.
    matrices = {}
    for method in METHODS:
        matrix: np.ndarray = np.zeros((len(noisy), len(classes), len(classes)), np.int32)
        matrix[counts["point"], counts["truth"], counts["answer"]] = counts[method]
        if method == "network" and noisy.any():
            matrix = np.where(noisy[:, None, None], np.nan, matrix)
        shape = [*(runs.sizes[dim] for dim in dims), *matrix.shape[1:]]
        matrices[method] = (*dims, "truth", "answer"), matrix.reshape(shape)
    coords = {name: runs[name].variable for name in point_labels(runs, dims)}
    return xr.Dataset(matrices, {**coords, "truth": classes, "answer": classes})


def confusion_blocks(runs: xr.Dataset) -> Iterator[pd.DataFrame]:
    """The entries of the confusion matrices that are not 0 for all three methods."""
    runs = _judged(runs)
    classes = _classes(runs)
    for block in point_blocks(runs):
        counts = _counts(block).reset_index(drop=True)
        point = counts["point"].to_numpy()
        columns = {
            **{name: classes[counts[name]] for name in ("truth", "answer")},
            **{method: counts[method] for method in METHODS},
            "network": counts["network"]
            .astype("Int64")
            .mask(noise_prevents_periods(block)[point, 0]),
        }
        yield at_points(point_table(block, grid_dims(block)), point, columns)


def answer_blocks(runs: xr.Dataset) -> Iterator[pd.DataFrame]:
    """The accepted, wrong and rejected shares per method and kind."""
    runs = _judged(runs)
    none = runs.sizes["pattern"]
    for block in point_blocks(runs):
        counts = _counts(block).melt(["point", "truth", "answer"], list(METHODS), "method", "runs")
        counts["method"] = pd.Categorical(counts["method"], list(METHODS))
        counts["kind"] = np.where(counts["truth"] == none, "untrained", "cue")
        rejected = counts["answer"] == none
        accepted = (counts["answer"] == counts["truth"]) & ~rejected
        cases = {"accepted": accepted, "wrong": ~accepted & ~rejected, "rejected": rejected}
        counts = counts.assign(**{name: counts["runs"] * case for name, case in cases.items()})
        cells = counts.groupby(["point", "method", "kind"], observed=True)
        sums = cells[["runs", *cases]].sum().reset_index()
        point = sums.pop("point").to_numpy()
        judged = sums["runs"].mask(
            noise_prevents_periods(block)[point, 0] & (sums["method"] == "network")
        )
        shares = {name: sums[name] / judged for name in cases}
        columns = {**sums, "method": sums["method"].astype(str), **shares}
        yield at_points(point_table(block, grid_dims(block)), point, columns)
