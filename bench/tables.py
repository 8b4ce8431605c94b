"""Results as Markdown, and their places in docs/performance.md."""

import re
from collections.abc import Sequence

from bench import BenchmarkError
from bench.cache import Reuse
from bench.results import Figure, Results, Unit

UNITS: dict[Unit, list[tuple[float, str]]] = {
    "bytes": [(1e9, "GB"), (1e6, "MB"), (1e3, "KB")],
    "seconds": [(1, "s"), (1e-3, "ms")],
}


def blocks(results: Results) -> dict[str, list[str]]:
    """The lines of each part that has any figures, by its name in the page."""
    targets = [_with_target(figure) for figure in results.figures if figure.met() is not None]
    others = [_measured(figure) for figure in results.figures if figure.met() is None]
    reuse = [line for arm, requests in results.requests.items() for line in _reuse(arm, requests)]
    cases = results.commands.values()
    commands = [[name, *(amount(case[name], "seconds") for case in cases)] for name in next(iter(cases), {})]
    load = f"The load average before the run was {results.load_before:.1f}."
    parts = {
        "targets": _table(["Work", "Python tool", "Ours", "Ratio", "Target", "Met"], targets),
        "others": _table(["Work", "Python tool", "Ours", "Ratio"], others),
        "cache": _table(["Requests", "Count", "Sent", "Repeated", "Up to a mark", "The rest"], reuse),
        "commands": _table(["Command or page", *results.commands], commands),
        "machine": [f"Taken on {results.machine}. {load}", f"Versions: {', '.join(results.versions)}."],
    }
    return {name: lines for name, lines in parts.items() if lines}


def rewrite(page: str, size: str, results: Results, *, keep_other_lines: bool) -> str:
    for name, lines in blocks(results).items():
        place = re.search(rf"<!-- measured: {size} {name} -->\n(.*?)<!-- end -->", page, re.DOTALL)
        if not place:
            raise BenchmarkError(f"the page has no `<!-- measured: {size} {name} -->` with an `<!-- end -->` after it")
        old = place[1].splitlines() if keep_other_lines and name != "machine" else []
        by_first_cell = {line.split(" | ")[0]: line for line in [*old, *lines]}
        page = page[: place.start(1)] + "".join(f"{line}\n" for line in by_first_cell.values()) + page[place.end(1) :]
    return page


def amount(value: float, unit: Unit) -> str:
    """To three significant digits."""
    if unit == "count":
        return f"{value:,.0f}"
    value = float(f"{value:.3g}")
    factor, name = next((step for step in UNITS[unit] if value >= step[0]), UNITS[unit][-1])
    return f"{value / factor:g} {name}"


def _measured(figure: Figure) -> list[str]:
    ours = amount(figure.ours, figure.unit)
    if figure.peer is None:
        return [figure.label, "", ours, ""]
    peer = amount(figure.peer, figure.unit) + (f" ({figure.peer_name})" if figure.peer_name else "")
    return [figure.label, peer, ours, f"{figure.ours / figure.peer:.3f}"]


def _with_target(figure: Figure) -> list[str]:
    target = amount(figure.limit, figure.unit) if figure.limit else f"{figure.ratio:.2f}"
    return [*_measured(figure), target, "yes" if figure.met() else "**no**"]


def _reuse(arm: str, requests: Sequence[Reuse]) -> list[list[str]]:
    groups: dict[str, list[Reuse]] = {"manager": [], "executor": [], "auditor": [], "reply": [], "all": list(requests)}
    for request in requests:
        groups[request.role].append(request)
    lines = []
    for role, group in groups.items():
        if sent := sum(request.sent for request in group):
            repeated, marked = sum(request.repeated for request in group), sum(request.marked for request in group)
            shares = [f"{repeated / sent:.0%}", f"{marked / sent:.0%}", amount(sent - marked, "bytes")]
            lines.append([f"{arm}: {role}", str(len(group)), amount(sent, "bytes"), *shares])
    return lines


def _table(head: list[str], rows: list[list[str]]) -> list[str]:
    lines = [f"| {' | '.join(cells)} |".replace("|  ", "| ") for cells in [head, *rows]]
    return [lines[0], "|---" * len(head) + "|", *lines[1:]] if rows else []
