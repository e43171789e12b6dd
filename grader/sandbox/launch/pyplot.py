"""Get matplotlib ready in the fork server, for assignments that allow it.

Importing pyplot reads the user's settings and the machine's fonts, which a confined worker may not
do. It also takes a good part of a second, which no worker then has to spend.
"""

import importlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from grader.sandbox.confinement.private_python import reroute


def prepare_pyplot() -> None:
    """Import pyplot, with matplotlib's own settings and fonts, so that all machines draw alike."""
    matplotlib = importlib.import_module("matplotlib")
    importlib.import_module("matplotlib.pyplot").switch_backend("agg")
    matplotlib.rcdefaults()
    fonts = importlib.import_module("matplotlib.font_manager").fontManager
    own = matplotlib.get_data_path()
    fonts.ttflist = [font for font in fonts.ttflist if font.fname.startswith(own)]
    fonts.afmlist = [font for font in fonts.afmlist if font.fname.startswith(own)]


def reroute_fonts(opened: Mapping[str, int]) -> None:
    """Let a worker open the fonts of a matplotlib that lies below a closed folder."""
    if not opened:
        return
    matplotlib: Any = importlib.import_module("matplotlib")
    _ = matplotlib.__version__  # saving a figure asks for it, and the first time looks on disk
    data = reroute(matplotlib.get_data_path(), opened)
    matplotlib.get_data_path = lambda: data
    font_manager: Any = importlib.import_module("matplotlib.font_manager")
    for fonts in (font_manager.fontManager.ttflist, font_manager.fontManager.afmlist):
        fonts[:] = [replace(font, fname=reroute(font.fname, opened)) for font in fonts]
    # Resolving a font's path, as matplotlib does, would lead back into the closed folder.
    font_manager._cached_realpath = lambda path: reroute(str(path), opened)
