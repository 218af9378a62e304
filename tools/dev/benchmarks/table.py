"""Markdown tables."""

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass
class Table:
    title: str
    columns: Sequence[str]
    note: str = ""  # the method, or what was left out
    rows: list[list[str]] = field(default_factory=list)

    def add(self, *cells: object) -> None:
        if len(cells) != len(self.columns):
            raise ValueError(f"{len(cells)} cells for the {len(self.columns)} columns of {self.title!r}")
        self.rows.append([str(cell).replace("|", r"\|") for cell in cells])

    def __str__(self) -> str:
        widths = [max(map(len, column)) for column in zip(self.columns, *self.rows, strict=True)]
        lines = [
            "| " + " | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) + " |"
            for row in [self.columns, ["-" * width for width in widths], *self.rows]
        ]
        return "\n\n".join(filter(None, [f"### {self.title}", "\n".join(lines) if self.rows else "", self.note]))
