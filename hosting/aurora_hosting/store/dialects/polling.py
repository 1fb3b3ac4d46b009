"""Waking for databases without notifications: a counter for each channel, read often."""

import select as io
import time
from collections.abc import Collection
from socket import socket

from sqlalchemy import ClauseElement, select, update

from aurora_hosting.store.dialects.base import Connection
from aurora_hosting.store.statements import Kind, Step, Terms, statement
from aurora_schema.tables import wakeups


@statement
def _ring(terms: Terms) -> ClauseElement:
    given = terms.rows(channel=Kind.INTEGER)
    ring = update(wakeups).values(rings=wakeups.c.rings + 1)
    return ring.where(wakeups.c.channel == given.c.channel)


@statement
def _rings(terms: Terms) -> ClauseElement:
    given = terms.rows(channel=Kind.INTEGER)
    return select(wakeups).where(wakeups.c.channel == given.c.channel)


def ring(channels: Collection[int]) -> list[Step]:
    return [_ring(rows=[(channel,) for channel in sorted(channels)])] if channels else []


class PollingConnection(Connection):
    def __init__(self, interval: float) -> None:
        self._interval = interval
        self._rings: dict[int, int] = {}

    def wait(self, channels: frozenset[int], timeout: float, interrupt: socket) -> set[int]:
        deadline = time.monotonic() + timeout
        poll = [_rings(rows=[(channel,) for channel in channels])]
        while True:
            before, self._rings = self._rings, dict(self.execute((), (), poll)[0])
            woken = {channel for channel, _ in self._rings.items() - before.items()}
            pause = min(self._interval, deadline - time.monotonic())
            if woken or pause <= 0 or io.select([interrupt], [], [], pause)[0]:
                return woken
