"""Recognise DataFrames, Series and sparse matrices, without importing their libraries."""

import contextlib
import sys
from typing import Any


def table_kind(value: object) -> str | None:
    """Return "DataFrame", "Series" or "sparse matrix", or None for any other value."""
    if (pandas := sys.modules.get("pandas")) and issubclass(
        type(value), pandas.DataFrame | pandas.Series
    ):
        return "Series" if isinstance(value, pandas.Series) else "DataFrame"
    if (sparse := sys.modules.get("scipy.sparse")) and sparse.issparse(value):
        return "sparse matrix"
    return None


def as_copied_table(value: Any) -> Any:
    """Fetch a table that stayed in the student's process only because of an unusual dtype."""
    if type(value).__name__ in ("DataFrame", "Series") and not table_kind(value):
        with contextlib.suppress(Exception):
            return value.astype(object)
    return value


def is_missing_marker(value: object) -> bool:
    """Say whether a value is `pd.NA` or `pd.NaT`, which do not equal themselves."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and (value is pandas.NA or value is pandas.NaT)


def is_missing(value: object) -> bool:
    """Say whether a value is None, NaN or one of pandas' markers."""
    return (
        value is None or is_missing_marker(value) or (isinstance(value, float) and value != value)
    )


def without_labels(value: Any) -> Any:
    """Return the cells of one of pandas' tables or lists, and any other value as it is."""
    if table_kind(value) == "DataFrame":
        return value.to_numpy()
    return value.tolist() if table_kind(value) == "Series" or is_pandas_list(value) else value


def is_pandas_list(value: object) -> bool:
    """Say whether a value is an Index or one of pandas' arrays, such as `unique()` returns."""
    pandas = sys.modules.get("pandas")
    lists = (pandas.Index, pandas.api.extensions.ExtensionArray) if pandas else ()
    return issubclass(type(value), lists)


def columns_of(table: Any) -> list[Any]:
    """Return a DataFrame's columns, or a Series as the only one."""
    return [table] if table.ndim == 1 else [column for _, column in table.items()]
