"""Search what students get, down into zips and wheels."""

import io
import zipfile


def leaks_in(path, secrets):
    """Return each (file, secret) found under `path`."""
    paths = [found for found in (path, *path.rglob("*")) if found.is_file()]
    assert paths
    return leaks_among({str(found): found.read_bytes() for found in paths}, secrets)


def leaks_among(files, secrets):
    return [
        (name, secret)
        for name, contents in unpacked(files)
        for secret in secrets
        if secret in contents
    ]


def unpacked(files):
    for name, contents in files.items():
        if contents.startswith(b"PK\x03\x04"):
            with zipfile.ZipFile(io.BytesIO(contents)) as archive:
                yield from unpacked({f"{name}/{n}": archive.read(n) for n in archive.namelist()})
        else:
            yield name, contents


def secret_lines(course):
    """Return the long lines of code under solutions/ that stand nowhere under assignments/."""
    public = b"\n".join(path.read_bytes() for path in course.glob("assignments/**/*.py"))
    lines = {
        line.strip()
        for path in course.glob("solutions/**/*.py")
        for line in path.read_bytes().splitlines()
    }
    code = (b"return ", b"def test_", b"matches_reference(", b"yield ")
    return [
        line for line in lines if len(line) > 40 and line.startswith(code) and line not in public
    ]
