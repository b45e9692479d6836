"""Searching for the best parameters. Each generation is an ordinary study with listed points."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import differential_evolution
from scipy.stats import qmc, rankdata

from adnn.analysis.scores import cell_values, goal, losses, mean_of, usable, worst_of
from adnn.analysis.table_files import rate_names
from adnn.base import streams
from adnn.base.errors import InputError
from adnn.study.batches import Arrays
from adnn.study.cost import box_seconds
from adnn.study.datasets import in_memory, merge_of
from adnn.study.design import Design
from adnn.study.grid import Box
from adnn.study.points import WINNERS, Columns, Ranges, generation_size
from adnn.study.probes import check_repeatable
from adnn.study.simulate import simulate
from adnn.study.spec import Study
from adnn.study.store.placement import SimulatedBox

_EXPLORED = 0.2  # the share of the budget that is spread evenly before a population evolves
_MARGIN = 0.02  # A point this far outside a range counts as its end, so that ends are reached.


def optimise(
    evaluate: Callable[[np.ndarray], np.ndarray], dimensions: int, budget: int, seed: int
) -> None:
    """Try `budget` points (point, parameter) of the unit cube, to make `evaluate` small.

    Points of a Sobol sequence come first, and the best of them are the population of a differential
    evolution. If that ends early, it all begins again with the sequence's next points.
    """
    rng = streams.generator(seed, "search", 0)
    size = generation_size(budget)
    explored = size * math.ceil(_EXPLORED * budget / size)  # in whole generations
    sequence = qmc.Sobol(dimensions, rng=rng).random_base2((budget + explored).bit_length())
    left = budget
    known: list[np.ndarray] = []  # the losses of a first population, which SciPy asks for again

    def loss(points: np.ndarray) -> np.ndarray:
        nonlocal left
        if known:
            return known.pop()
        found = np.zeros(len(points))  # Points past the budget keep this 0, which nothing reports.
        if count := min(len(points), left):
            found[:count] = evaluate(points[:count].clip(0, 1))
            left -= count
        return found

    while left:
        points, sequence = sequence[:explored], sequence[explored:]
        found = np.concatenate([loss(part) for part in np.split(points, explored // size)])
        if left:
            best = np.argsort(found, kind="stable")[:size]
            known.append(found[best])
            differential_evolution(
                lambda columns: loss(columns.T),
                bounds=[(-_MARGIN, 1 + _MARGIN)] * dimensions,
                strategy="randtobest1bin",
                maxiter=math.ceil(left / size),
                tol=1e-14,
                rng=rng,
                polish=False,
                init=points[best],
                updating="deferred",
                vectorized=True,
            )


class Checkpoints:
    """Where a search keeps its work. This one keeps nothing; the workflow's keeps it on disk."""

    seconds = math.inf  # the most work between two checkpoints

    def recall(self, key: Any, compute: Callable[["Checkpoints"], Arrays]) -> Arrays:
        """What `compute` returns. It is handed the checkpoints for its own steps."""
        return compute(self)


class Searcher:
    """Runs the search of one study. `progress` is given each share of the work as it is done."""

    def __init__(self, study: Study, threads: int, progress: Callable[[float], object]) -> None:
        assert study.search is not None
        self.study, self.threads, self.progress = study, threads, progress
        self.keys = study.search
        self.name, self.sign = goal(self.keys)
        self.of_rates = self.name in rate_names(study)
        # Points are tried in a study with another seed, so that the winners' trials stay fresh.
        seed = int(streams.stream(study.seed, "search")) >> 33
        self.trying = replace(study, search=None, seed=seed, trials=self.keys["trials"])
        # The whole search, counted in trials of one point, and the share of it that is done.
        self.work = self.keys["budget"] * self.trying.trials + WINNERS * study.trials
        self.done = 0.0

    def run(self, checkpoints: Checkpoints) -> tuple[Study, list[SimulatedBox]]:
        """The study with its winners as its points, and their runs."""
        tried = self._try_points(checkpoints)
        if tried["score"].isna().all():
            raise InputError(
                f"search: no point has a value of {self.name} in every cell; see whether the runs "
                "diverge, or have no period, in these ranges"
            )
        ranked = tried.dropna(subset="score").sort_values("rank", kind="stable")
        points = ranked[list(self.study.points)].drop_duplicates().head(WINNERS)
        winners = replace(self.study, points=points.to_dict("list"), tried=tried.to_dict("list"))
        return winners, self._simulate(winners, checkpoints)

    def _try_points(self, checkpoints: Checkpoints) -> pd.DataFrame:
        """The rows of search.csv."""
        ranges = Ranges(ranges=self.keys["ranges"], log=self.keys["log"])
        tables: list[pd.DataFrame] = []
        # A cell is one kind of cue at one value of each other axis. A point's score is its worst.
        found: list[np.ndarray] = []  # for each generation, its values as (point, cell)
        greatest: list[np.ndarray] = []  # and each cell's greatest value, to tell which have any

        def evaluate(unit: np.ndarray) -> np.ndarray:
            points = ranges.spread(unit, self.study.possible_axes)
            tables.append(pd.DataFrame({"generation": len(tables)} | points))
            values = checkpoints.recall(points, partial(self._evaluate, points))["values"]
            found.append(values)
            greatest.append(np.fmax.reduce(values))
            # Work that was recalled from a checkpoint has not been reported yet.
            share_done = sum(map(len, found)) * self.trying.trials / self.work
            self._advance(share_done - self.done)
            return losses(values[:, usable(np.array(greatest))], self.sign, self.of_rates)

        try:
            optimise(evaluate, len(ranges.ranges), self.keys["budget"], self.study.seed)
        except RuntimeError as error:
            if isinstance(fault := error.__cause__, InputError):  # SciPy has wrapped it.
                raise fault from fault.__cause__
            raise
        values = np.concatenate(found)[:, usable(np.array(greatest))]
        return pd.concat(tables, ignore_index=True).assign(
            score=worst_of(values, self.sign),
            mean=mean_of(values, self.name),
            rank=rankdata(losses(values, self.sign, self.of_rates), "min").astype(int),
            seed=self.trying.seed,
        )

    def _evaluate(self, points: Columns, checkpoints: Checkpoints) -> Arrays:
        generation = self.trying.at_points(points)
        for design in generation.designs:
            check_repeatable(design, generation.box(design))
        parts = self._simulate(generation, checkpoints)
        return {"values": cell_values(in_memory(merge_of(generation, parts)), self.name)}

    def _simulate(self, study: Study, checkpoints: Checkpoints) -> list[SimulatedBox]:
        """All runs of a study, in boxes that each take the time between two checkpoints."""
        parts = []
        share_of_design = study.sizes["point"] * study.trials / self.work / len(study.designs)
        for design in study.designs:
            whole = study.box(design)
            share = share_of_design / whole.runs
            pieces = math.ceil(box_seconds(design, whole) / self.threads / checkpoints.seconds)
            for box in whole.split(pieces):
                measures = checkpoints.recall(
                    [design.digest, box.to_json()], partial(self._measure, design, box, share)
                )
                parts.append(SimulatedBox(design, box, measures.__getitem__))
        return parts

    def _measure(self, design: Design, box: Box, share: float, _: Checkpoints) -> Arrays:
        """`share` is one run's part of the whole search."""
        return simulate(design, box, self.threads, lambda runs: self._advance(runs * share))

    def _advance(self, share: float) -> None:
        self.done += share
        self.progress(share)
