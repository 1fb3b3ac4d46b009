"""`client.timing`, as it works through the API."""

from datetime import datetime

from aurora_hosting.insight.timing.limits import DUE_TIMES
from aurora_hosting.insight.timing.models import Durations, Forecast, SlowRuns
from aurora_hosting.operations.timing import Timing
from aurora_hosting.remote.api import route
from aurora_hosting.remote.parts import Part


class RemoteTiming(Part, Timing):
    def forecast(
        self, workflow: str | None = None, *, until: datetime | None = None, limit: int = DUE_TIMES
    ) -> Forecast:
        return self._api.get(Forecast, "upcoming", workflow=workflow, until=until, limit=limit)

    def durations(self, workflow: str, *, limit: int = 100) -> Durations:
        return self._api.get(Durations, route("workflows", workflow, "durations"), limit=limit)

    def slow(self, *, since: datetime | None = None, limit: int = 20) -> SlowRuns:
        return self._api.get(SlowRuns, "slow", since=since, limit=limit)
