"""Lists of findings and of profiled lines, which print well in a terminal and in a notebook."""

from collections.abc import Iterable

from ._core import Finding, LineProfile


class Findings(list[Finding]):
    """What a check found. `notes` has the assumptions about the hardware that the result rests on."""

    __module__ = "gcnkit"

    def __init__(self, findings: Iterable[Finding] = (), notes: Iterable[str] = ()) -> None:
        super().__init__(findings)
        self.notes = list(notes)

    def __repr__(self) -> str:
        total = f"{len(self) or 'no'} finding{'' if len(self) == 1 else 's'}"
        return "".join([*self.notes, *map(str, self), total])

    def _repr_html_(self) -> str:
        from html import escape

        return f'<pre style="white-space: pre-wrap">{escape(repr(self))}</pre>'


class Profile(list[LineProfile]):
    """The lines that ran, in the order of the code."""

    __module__ = "gcnkit"

    def _rows(self) -> list[list[str]]:
        rows = [["line", "instruction", "executions", "active lanes", "bank conflicts", "transactions"]]
        for each in self:
            place = f"{each.file}:{each.line}" if each.line else each.file
            lanes = f"{each.active_lanes / each.executions:.1f}"
            counts = [f"{each.executions:,}", lanes, f"{each.bank_conflicts:,}", f"{each.transactions:,}"]
            rows.append([place, each.instruction, *counts])
        return rows

    def __repr__(self) -> str:
        rows = self._rows()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join(
            "  ".join(cell.ljust(widths[i]) if i < 2 else cell.rjust(widths[i]) for i, cell in enumerate(row))
            for row in rows
        )

    def _repr_html_(self) -> str:
        from html import escape

        def as_html(row: list[str], tag: str) -> str:
            sides = ["left", "left", "right", "right", "right", "right"]
            cells = zip(sides, row, strict=True)
            return "".join(f'<{tag} style="text-align: {side}">{escape(cell)}</{tag}>' for side, cell in cells)

        heading, *rows = self._rows()
        body = "".join(f"<tr>{as_html(row, 'td')}</tr>" for row in rows)
        return f"<table><thead><tr>{as_html(heading, 'th')}</tr></thead><tbody>{body}</tbody></table>"
