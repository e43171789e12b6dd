"""Read the tumors. DATA.md says where they come from."""

from pathlib import Path

import numpy as np

TUMORS = Path(__file__).with_name("tumors.csv")


def load_tumors(path: Path = TUMORS) -> tuple[np.ndarray, np.ndarray]:
    """Return `(features, labels)`: 30 measurements of each case, and 1 where it is malignant."""
    table = np.loadtxt(path, delimiter=",", skiprows=1, encoding="utf-8")
    return table[:, :-1], table[:, -1].astype(int)
