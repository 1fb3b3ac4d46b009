"""The options that fit a cron schedule to a calendar."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Option


@dataclass(frozen=True)
class CalendarOptions:
    calendar: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Only on its business days: US, DE-BY, NYSE, MON-FRI."),
    ] = None
    days_off: Annotated[
        list[str] | None,
        Option(metavar="DATES|FILE", help="Your own, as 2027-12-24,2027-12-27..2027-12-31."),
    ] = None
    shift: Annotated[
        str | None,
        Option(metavar="previous|next", help="Move to that business day. Default: skip."),
    ] = None
    starts: Annotated[str | None, Option(metavar="DATE", help="The first day for cron.")] = None
    ends: Annotated[str | None, Option(metavar="DATE", help="The last day for cron.")] = None

    def days_off_sources(self) -> list[str | Path] | None:
        return list(map(_dates_or_file, self.days_off)) if self.days_off else None


def _dates_or_file(text: str) -> str | Path:
    is_inline = re.fullmatch(r"(?:[\d\s,;./\u2013-]|to)*|\s*none\s*", text, re.IGNORECASE)
    return text if is_inline else Path(text)
