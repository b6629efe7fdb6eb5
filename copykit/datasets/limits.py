"""How large a table may be."""

from copykit.errors import InputError

_MOST = {"bytes": 500_000_000, "rows": 5_000_000, "columns": 10_000, "cells": 100_000_000}


def check_size(**sizes: int) -> None:
    """Refuse a table with too many bytes, rows, columns or cells."""
    for unit, size in sizes.items():
        if size > _MOST[unit]:
            raise InputError(
                f"it has more than {_MOST[unit]:,} {unit}, which is the limit. Save a part of it."
            )
