"""Which shards hold the runs that a dataset needs. Planning and merging both ask this."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from adnn.pipeline.checksums import Checksums
from adnn.pipeline.folders import SHARDS
from adnn.study.grid import Box
from adnn.study.store.shard_cover import Cover
from adnn.study.store.shard_file import DamagedShardError, Label, read_contents


def shard_files(results: Path) -> list[Path]:
    return sorted((results / SHARDS).glob("*/*.npz"))


class Place(NamedTuple):
    shard: Path
    part: int
    label: Label


class ShardIndex:
    """The parts in some shards, by key. With `verify`, a shard is read whole before it is used."""

    def __init__(self, shards: Iterable[Path], verify: bool = False) -> None:
        self.damaged: set[Path] = set()
        self._places: dict[str, list[Place]] = defaultdict(list)
        self._checksums = Checksums()
        found = []
        for shard in shards:
            try:
                found.append((read_contents(shard), shard))
            except DamagedShardError:
                self.damaged.add(shard)
        self._unverified = {shard for _, shard in found if verify}
        # The newest come first, as those of a forced run must.
        for contents, shard in sorted(found, key=lambda pair: -pair[0].made):
            self.add(shard, contents.labels)

    def add(self, shard: Path, labels: Iterable[Label]) -> None:
        for part, label in enumerate(labels):
            self._places[label.key].append(Place(shard, part, label))

    def find(
        self, wanted: Label, returned_now: Callable[[str], str | None]
    ) -> tuple[list[Place], list[Box]]:
        """The parts that hold some of the wanted runs, and boxes of the runs that none holds.

        `returned_now` gives the present value of an entry of a part's `Label.returned`.
        """
        held = [place for place in self._places[wanted.key] if self._fits(place.label, wanted)]
        cover = Cover(Box.from_json(wanted.box), [Box.from_json(p.label.box) for p in held])
        taken = []
        for number, place in enumerate(held):
            if not cover.gains_from(number):
                continue
            is_current = all(returned_now(box) == was for box, was in place.label.returned.items())
            if is_current and self._is_whole(place.shard):
                cover.take(number)
                taken.append(place)
        return taken, list(cover.rest())

    def _fits(self, held: Label, wanted: Label) -> bool:
        """Whether a part was computed with the user's present equations and files."""
        same_forms = all(wanted.forms.get(form, key) == key for form, key in held.forms.items())
        return same_forms and not self._checksums.changed(held.files)

    def _is_whole(self, shard: Path) -> bool:
        if shard in self._unverified:
            self._unverified.remove(shard)
            try:
                read_contents(shard, verify=True)
            except DamagedShardError:
                self.damaged.add(shard)
        return shard not in self.damaged
