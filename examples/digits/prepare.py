"""Save scikit-learn's copy of the UCI digits, as it is, for config.yaml.

The data are "Optical Recognition of Handwritten Digits" by E. Alpaydin and C. Kaynak, from the UCI
Machine Learning Repository.
"""

from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

if __name__ == "__main__":
    folder, digits = Path(__file__).parent / "patterns", load_digits()
    folder.mkdir(exist_ok=True)
    np.savez(folder / "digits.npz", images=digits.images, digit=digits.target)
