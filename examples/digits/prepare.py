"""Write the pattern files for config.yaml from scikit-learn's copy of the UCI digits.

The data are "Optical Recognition of Handwritten Digits" by E. Alpaydin and C. Kaynak, from the UCI
Machine Learning Repository.
"""

from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

STORED = range(5)
# The 1,797 images come from 13 writers and carry no writer's label. The labels repeat every 130
# or so, which suggests one form per writer, so a gap longer than that parts prototypes from cues.
PROTOTYPES, CUES = slice(0, 520), slice(720, None)


def save(grid, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, grid, fmt="%d")


def main(folder):
    digits = load_digits()
    inked = digits.images >= 8
    for digit in STORED:
        examples = inked[PROTOTYPES][digits.target[PROTOTYPES] == digit]
        save(examples.mean(axis=0) > 0.5, folder / f"stored/{digit}.txt")
    for index in range(len(inked))[CUES]:
        digit = digits.target[index]
        place = f"cues/{digit}" if digit in STORED else "untrained"
        save(inked[index], folder / f"{place}/{digit}-{index:04}.txt")


if __name__ == "__main__":
    main(Path(__file__).parent / "patterns")
