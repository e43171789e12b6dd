"""Read the emails. DATA.md says where they come from."""

from pathlib import Path

import numpy as np

EMAILS = Path(__file__).with_name("emails.csv")


def load_emails(path: Path = EMAILS) -> np.ndarray:
    """Return a row for each email: 54 frequencies, 3 measures of capital letters, and the label."""
    return np.loadtxt(path, delimiter=",", skiprows=1, encoding="utf-8")
