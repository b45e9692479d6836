"""What the tests share: plain references, a study folder, a browser and a throwaway Slurm."""

from pathlib import Path

SUPPORT = Path(__file__).parent
CLONE = SUPPORT.parents[1]
DATA = CLONE / "tests/data"
