"""Zips and notebooks as students make them."""

import io
import json
import stat
import zipfile


def zipped(files, links=(), method=zipfile.ZIP_DEFLATED):
    """Return a zip of `{name: text or bytes}`. The names in `links` are symbolic links."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, contents in files.items():
            member = zipfile.ZipInfo(name)
            member.external_attr = (stat.S_IFLNK if name in links else stat.S_IFREG) << 16
            archive.writestr(member, contents, method)
    return packed.getvalue()


def notebook(*cells):
    """Return a notebook of code cells. One that starts with `md:` is a text cell."""
    made = [
        {"cell_type": "markdown" if c.startswith("md:") else "code", "source": c.splitlines(True)}
        for c in cells
    ]
    return json.dumps({"cells": made, "nbformat": 4}).encode()
