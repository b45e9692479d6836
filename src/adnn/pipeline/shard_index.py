"""Finding the shards that hold the runs of a dataset. Planning and joining both ask this.

A shard's name says nothing. A part in it is used if its label shows that

- it has the wanted key, which stands for the design and for adnn's code;
- the model's code is the same for each form that it shares with the wanted runs;
- no file that users' code read for it has changed;
- users' code still returns the same when it is probed;
- its box has runs that are wanted, and that no newer part holds.
"""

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


class StoredPart(NamedTuple):
    shard: Path
    number: int  # among the parts of that shard
    label: Label


class ShardIndex:
    """The parts in some shards, by key. With `verify`, a shard is read whole before it is used."""

    def __init__(self, shards: Iterable[Path], verify: bool = False) -> None:
        self.damaged: set[Path] = set()
        self._parts: dict[str, list[StoredPart]] = defaultdict(list)
        self._checksums = Checksums()
        contents = {}
        for shard in shards:
            try:
                contents[shard] = read_contents(shard)
            except DamagedShardError:
                self.damaged.add(shard)
        self._unverified = set(contents) if verify else set()
        # The newest come first, so that the shards of a forced run win over those it replaced.
        for shard in sorted(contents, key=lambda shard: -contents[shard].made):
            self.add(shard, contents[shard].labels)

    def add(self, shard: Path, labels: Iterable[Label]) -> None:
        for number, label in enumerate(labels):
            self._parts[label.key].append(StoredPart(shard, number, label))

    def find(
        self, wanted: Label, returned_now: Callable[[str], str | None]
    ) -> tuple[list[StoredPart], list[Box]]:
        """The parts that hold some of the wanted runs, and boxes of the runs that none holds.

        `returned_now` gives a hash of what users' code returns today in a probed box. Probing and
        verifying are slow, so they are left until a part is known to be of use.
        """
        candidates = [part for part in self._parts[wanted.key] if self._fits(part.label, wanted)]
        offered = [Box.from_json(part.label.box) for part in candidates]
        cover = Cover(Box.from_json(wanted.box), offered)
        taken = []
        for candidate, part in enumerate(candidates):
            if not cover.gains_from(candidate):
                continue
            probes_agree = all(returned_now(box) == was for box, was in part.label.returned.items())
            if probes_agree and self._is_whole(part.shard):
                cover.take(candidate)
                taken.append(part)
        return taken, list(cover.rest())

    def _fits(self, stored: Label, wanted: Label) -> bool:
        """Whether a part was computed with the user's present equations and files."""
        shared_forms = stored.forms.keys() & wanted.forms.keys()
        same_equations = all(stored.forms[form] == wanted.forms[form] for form in shared_forms)
        return same_equations and not self._checksums.changed(stored.files)

    def _is_whole(self, shard: Path) -> bool:
        if shard in self._unverified:
            self._unverified.remove(shard)
            try:
                read_contents(shard, verify=True)
            except DamagedShardError:
                self.damaged.add(shard)
        return shard not in self.damaged
