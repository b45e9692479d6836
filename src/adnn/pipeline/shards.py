"""Which shards a study needs: those on disk, and new ones for just the runs that they lack.

Shards lie in a folder named after everything that they share: code, patterns, seed and windows.
Within it a run is known by its values alone, so any study can use any shard that has it.
"""

import math
from dataclasses import dataclass, field
from pathlib import Path

from adnn.fingerprint import digest
from adnn.pipeline.files import SHARDS
from adnn.pipeline.shard_file import DamagedShardError, read_box
from adnn.pipeline.sources import stage_digest
from adnn.study.cost import box_seconds
from adnn.study.grid import Box, whole_box
from adnn.study.spec import Study

SHARD_BYTES = 48 * 2**20
_WORTH_A_THREAD = 8.0  # Estimated seconds. Less work than this is not split between cores.
_MOST_THREADS = 4  # Preparing a batch holds Python's lock, which would stall many more.


def shard_folder(study: Study, variant: str) -> Path:
    shared = (
        (stage_digest("simulate"), variant, study.family, study.neurons),
        (study.kernel_patterns, study.stored, study.seed, study.transient, study.steps),
        (study.exponents, study.start_of(variant), study.start_bits, study.transient_length),
    )
    return SHARDS / f"{variant}-{digest(shared)}"


@dataclass
class ShardStore:
    shard_seconds: float
    cores: int
    new: dict[Path, Box] = field(default_factory=dict)
    damaged: set[Path] = field(default_factory=set)

    def cover(self, study: Study, verify: bool) -> list[Path]:
        """Shards that hold all of a study's runs. Those still to be made are added to `new`."""
        paths = []
        for variant in study.values("variant"):
            folder, missing = shard_folder(study, variant), [whole_box(study, variant)]
            for path, box in self._known(folder):
                rests = [wanted.without(box) for wanted in missing]
                useful = any(rest is not None for rest in rests)
                if useful and (not verify or path in self.new or self._box(path, verify=True)):
                    paths.append(path)
                    pairs = zip(missing, rests, strict=True)
                    missing = [b for old, rest in pairs for b in ([old] if rest is None else rest)]
            for wanted in missing:
                for box in wanted.split(self._parts(study, wanted)):
                    name = digest(box.to_json())
                    while (path := folder / f"{name}.npz").exists():  # A damaged one has the name.
                        name = digest(name)
                    self.new[path] = box
                    paths.append(path)
        return paths

    def _box(self, path: Path, verify: bool) -> Box | None:
        try:
            return read_box(path, verify)
        except DamagedShardError:
            self.damaged.add(path)
            return None

    def _known(self, folder: Path) -> list[tuple[Path, Box]]:
        paths = sorted(set(folder.glob("*.npz")) - self.damaged)
        stored = [(path, box) for path in paths if (box := self._box(path, verify=False))]
        # In the order of the grid, taking one away leaves few pieces.
        stored.sort(
            key=lambda pair: ([v[0] for v in pair[1].values.values()], pair[1].trials.start)
        )
        return stored + [(path, box) for path, box in self.new.items() if path.parent == folder]

    def _parts(self, study: Study, box: Box) -> int:
        seconds = box_seconds(study, box)
        threads = self.threads(seconds)
        at_once = min(self.cores // threads, max(1, int(seconds / threads / _WORTH_A_THREAD)))
        by_size = box.runs * study.bytes_per_run / SHARD_BYTES
        return at_once * math.ceil(max(seconds / threads / self.shard_seconds, by_size) / at_once)

    def threads(self, seconds: float) -> int:
        """Threads share work evenly, where separate jobs would leave a core idle at the end."""
        most = max(1, min(_MOST_THREADS, int(seconds / _WORTH_A_THREAD)))
        return max(count for count in range(1, most + 1) if self.cores % count == 0)
