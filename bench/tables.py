"""Prints the standings of races as Markdown."""

import math
from collections.abc import Iterable

from contestants import PEERS, Result, Standings

DROPPED_NOTE = "† From the first round or two, after which it was too far behind to go on."


def fastest_peer(standings: Standings) -> str:
    """Empty if none ran."""
    ran = [name for name in PEERS if standings.get(name, Result()).microseconds < math.inf]
    return min(ran, key=lambda name: standings[name].microseconds, default="")


def ratio(standings: Standings, build: str = "Runnel") -> float | None:
    """The fastest peer's time over that of a build of Runnel."""
    peer = fastest_peer(standings)
    if not peer or standings[build].failure:
        return None
    return standings[peer].microseconds / standings[build].microseconds


def ratio_cell(standings: Standings) -> str:
    return f"{value:.2f}" if (value := ratio(standings)) else ""


def cells(standings: Standings, figure: str = "microseconds") -> list[str]:
    def cell(result: Result) -> str:
        value = getattr(result, figure)
        mark = "†" if result.dropped and figure == "microseconds" else ""
        return result.failure or (f"{value:,.0f}" if value >= 100 else f"{value:.1f}") + mark

    return [cell(result) for result in standings.values()]


def print_head(title: str, columns: list[str]) -> None:
    print(f"\n{title}\n\n| {' | '.join(columns)} |\n|---|{'--:|' * (len(columns) - 1)}")


def print_row(name: str, row: Iterable[str]) -> None:
    print(f"| `{name}` | {' | '.join(row)} |", flush=True)
