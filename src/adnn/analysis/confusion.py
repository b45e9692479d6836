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
from adnn.measures.regimes import SETTLED

NONE = "(none)"
_ENTRY = ["point", "truth", "answer"]  # of a confusion matrix


def _network_answer(piece: Piece) -> np.ndarray:
    """The position of the one pattern that a periodic run shows, or -1."""
    seen = piece.hits > 0
    locked = np.isin(piece.regime, SETTLED) & (seen.sum(axis=-1) == 1)
    return np.where(locked, seen.argmax(axis=-1), -1)


METHODS = {"network": _network_answer, "nearest_rule": nearest_rule, "hopfield": hopfield_answer}


def _judged(runs: xr.Dataset) -> xr.Dataset:
    """The checked runs of the user's cues and of the untrained ones."""
    runs = checked(runs)
    if has_patterns(runs):
        judged = np.flatnonzero(runs["kind"].isin(["cue", "untrained"]))
        if len(judged):
            return runs.isel(stimulus=judged)
    raise InputError("a confusion matrix needs stimuli of the kind cue or untrained")


def _classes(runs: xr.Dataset) -> np.ndarray:
    return np.array([*runs["pattern"].values, NONE], object)


def _counts(block: xr.Dataset) -> pd.DataFrame:
    """Each method's runs per point, truth and answer. The last two are positions among the classes.

    An entry that is 0 for every method has no row.
    """
    none = block.sizes["pattern"]  # the last class, which stands for the position -1
    tallies = []
    for piece in pieces(block):
        point, stimulus, _ = np.nonzero(piece.counted)
        truth = np.where(piece.target < 0, none, piece.target)[stimulus, 0]
        for method, answer_of in METHODS.items():
            answer = answer_of(piece)[piece.counted]
            answer = np.where(answer < 0, none, answer)
            runs = pd.DataFrame({"point": point, "truth": truth, "answer": answer, method: 1})
            tallies.append(runs.groupby(_ENTRY, as_index=False).sum())
    return pd.concat(tallies).groupby(_ENTRY, as_index=False).sum().astype(int)


def confusion(runs: xr.Dataset) -> xr.Dataset:
    """Counts of distinct runs over (`truth`, `answer`), for the user's cues and untrained ones.

    Both list the stored patterns in one order and then `(none)`, so right answers lie on the
    diagonal. The network answers with a pattern if it is periodic and shows that pattern alone.
    """
    runs = _judged(runs)
    dims = grid_dims(runs)
    classes = _classes(runs)
    counts = _counts(runs)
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
        counts = _counts(block)
        point = counts["point"].to_numpy()
        columns = {name: classes[counts[name]] for name in ("truth", "answer")}
        columns |= {method: counts[method] for method in METHODS}
        noisy = noise_prevents_periods(block)[point, 0]
        columns["network"] = counts["network"].astype("Int64").mask(noisy)
        yield at_points(point_table(block, grid_dims(block)), point, columns)


def answer_blocks(runs: xr.Dataset) -> Iterator[pd.DataFrame]:
    """The accepted, wrong and rejected shares per method and kind."""
    runs = _judged(runs)
    for block in point_blocks(runs):
        table = _counts_by_verdict(block)
        point = table.pop("point").to_numpy()
        undefined = noise_prevents_periods(block)[point, 0] & (table["method"] == "network")
        judged = table["runs"].mask(undefined)
        for verdict in ("accepted", "wrong", "rejected"):
            table[verdict] = table[verdict] / judged
        yield at_points(point_table(block, grid_dims(block)), point, dict(table))


def _counts_by_verdict(block: xr.Dataset) -> pd.DataFrame:
    """Per point, method and kind, the number of runs, and of accepted, wrong and rejected ones."""
    none = block.sizes["pattern"]
    counts = _counts(block).melt(_ENTRY, list(METHODS), var_name="method", value_name="runs")
    counts["method"] = pd.Categorical(counts["method"], list(METHODS))  # to keep their order
    counts["kind"] = np.where(counts["truth"] == none, "untrained", "cue")
    rejected = counts["answer"] == none
    right = counts["answer"] == counts["truth"]
    counts["accepted"] = counts["runs"].where(right & ~rejected, 0)
    counts["wrong"] = counts["runs"].where(~right & ~rejected, 0)
    counts["rejected"] = counts["runs"].where(rejected, 0)
    rows = counts.groupby(["point", "method", "kind"], observed=True)
    sums = rows[["runs", "accepted", "wrong", "rejected"]].sum().reset_index()
    return sums.astype({"method": str})
