"""Formats tables that read well both rendered and on a terminal."""

from collections.abc import Sequence


def table(header: Sequence[str], rows: Sequence[Sequence[str]], numeric: bool = True) -> str:
    """Empty if there are no rows. In a numeric table, columns after the first are aligned right."""
    if not rows:
        return ""
    widths = [max(3, *map(len, column)) for column in zip(header, *rows, strict=True)]
    right = [numeric and index > 0 for index in range(len(header))]
    rule = ["-" * (width - 1) + (":" if flush else "-") for width, flush in zip(widths, right)]

    def line(cells: Sequence[str]) -> str:
        padded = (cell.rjust(width) if flush else cell.ljust(width) for cell, width, flush in zip(cells, widths, right))
        return f"| {' | '.join(padded)} |"

    return "\n".join(line(cells) for cells in (header, rule, *rows))
