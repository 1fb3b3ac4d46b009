"""The master's duty that deletes old rows from every table."""

from aurora_config.retention import RetentionOptions
from aurora_hosting.common.instants import micros
from aurora_hosting.duties.duty import Duty, DutyContext
from aurora_hosting.store.files import collector
from aurora_hosting.store.retention import by_age, delete, draft_runs, files, old_runs, orphans
from aurora_hosting.store.retention.delete import Batches
from aurora_hosting.store.retention.old_runs import Keep
from aurora_hosting.store.sql.database import Database
from aurora_hosting.supervisor.os import clock


class Retention(Duty):
    """Deletes one batch in each run, and then pauses for as long as the batch took."""

    def __init__(self, context: DutyContext) -> None:
        super().__init__(context)
        options = context.settings.retention
        shortest = min(options.runs, options.versions, options.audit, options.nodes)
        self.every = min(self.every, shortest / 10)
        # The first run does nothing, because a new master has more urgent work.
        self._batches: Batches | None = iter(())

    def run(self) -> float | None:
        began = clock.now()
        batches = self._batches or sweep(self.context.database, self.context.settings.retention)
        self._batches = None
        for _ in batches:
            self._batches = batches
            return clock.now() - began
        return None


def sweep(database: Database, options: RetentionOptions) -> Batches:
    """Delete all that is too old, and yield after each batch.

    Every batch is safe to repeat, so a master that has been replaced meanwhile does no harm.
    """
    of_runs = Keep(micros(options.runs), options.latest_runs)
    of_versions = Keep(micros(options.versions), options.latest_versions)
    while not orphans.delete_batch(database):
        yield None
    yield from by_age.prune(database, by_age.SKIPS, of_runs.period)
    yield from by_age.prune(database, by_age.ALERTS, of_runs.period)
    yield from by_age.prune(database, by_age.AUDIT, micros(options.audit))
    yield from by_age.prune_nodes(database, micros(options.nodes))
    yield from draft_runs.prune(database, of_runs.period)
    yield from delete.finish_deletions(database)
    yield from old_runs.prune(database, of_runs, of_versions)
    yield from files.prune_own(database)
    while not collector.collect_batch(database):
        yield None
