"""Gets an assigned run ready to begin, or decides why it cannot begin on this node."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from aurora_config.settings import Settings
from aurora_hosting.common.instants import SECOND
from aurora_hosting.errors import AuroraError, DatabaseError, DatabaseUnavailableError
from aurora_hosting.files.starting_files import FileElsewhereError
from aurora_hosting.node import retry_or_end
from aurora_hosting.node.join import Identity
from aurora_hosting.node.timing import NodeTiming
from aurora_hosting.node.worker.held_run import HeldRun
from aurora_hosting.node.worker.launches import filled, launch_of
from aurora_hosting.node.worker.load_problems import LoadProblems
from aurora_hosting.node.worker.loader import Loader, LoadError
from aurora_hosting.node.worker.run_folders import RunFolders
from aurora_hosting.packages.runtime_launch import with_runtime
from aurora_hosting.scheduling.placement import unknown_options
from aurora_hosting.secrets.run_secrets import RunSecrets, Vault
from aurora_hosting.store.access.sealed_format import KeyFileError
from aurora_hosting.store.cluster.heartbeat import StoredProblems
from aurora_hosting.store.runs.attempts import Assignment
from aurora_hosting.store.runs.endings import Ending
from aurora_hosting.store.sql.database import Database
from aurora_hosting.supervisor.messages import Launch
from aurora_hosting.supervisor.os import clock

SLOW_LOAD = 1.0
UNKNOWN_OPTION_DELAY = 5 * SECOND
MOVED = "Its workflow has moved to a team that this node does not serve. Start it again."


class Preparer:
    def __init__(
        self,
        database: Database,
        identity: Identity,
        timing: NodeTiming,
        settings: Settings,
        on_loaded: Callable[[], None],
        folders: RunFolders,
    ) -> None:
        def connect() -> Database:
            return Database(database.address, settings.sql_server.command_timeout)

        self._folders = folders
        self._cluster = identity.cluster
        self._node = identity.record
        self._is_permanent = identity.record.name_key is not None
        self._timing = timing
        self._settings = settings
        self._vault = Vault(database, settings)
        timeout, home = settings.resilience.workflow_load_timeout_seconds, Path.cwd()
        self._loader = Loader(
            connect,
            home,
            timeout,
            settings.retention.files,
            on_loaded,
            settings.scheduler.install_pythons,
        )
        self._problems = LoadProblems(
            database, identity.record, home, connect, self._try_load, timing.lease
        )

    def accept(self, run: Assignment) -> HeldRun:
        return HeldRun(run, clock.now(), RunSecrets.of(self._vault, run))

    def prepare(self, held: HeldRun) -> Launch | Ending | None:
        """Return how to launch the run, or an ending if it cannot begin, or None while it loads."""
        run = held.run
        if not run.sha256:
            return retry_or_end.failed(run, f"Its version {run.version} is not in the database.")
        if run.options.unknown:
            error = unknown_options(run.options)
            return retry_or_end.released(run)._replace(delay=UNKNOWN_OPTION_DELAY, error=error)
        if not self._node.serves(run.reach.team):
            return retry_or_end.failed(run, MOVED)
        if run.options.is_pipeline:
            return retry_or_end.begun_pipeline(run)
        try:
            return self._prepare(held)
        except DatabaseUnavailableError:
            raise
        except FileElsewhereError as error:
            return retry_or_end.released(run)._replace(error=str(error))
        except (LoadError, KeyFileError, DatabaseError) as error:
            if self._problems.pass_on(run, str(error)):
                return retry_or_end.released(run)._replace(error=str(error))
            return retry_or_end.failed(run, str(error))
        except AuroraError as error:  # It may quote a value that a step was given.
            return retry_or_end.failed(run, held.mask.text(str(error)))
        except Exception as error:  # One bad row must not end the node.
            cause = held.mask.text(f"The run's row cannot be used: {error!r}")
            return retry_or_end.failed(run, cause)

    def is_slow(self, held: HeldRun) -> bool:
        """Return whether the run has been loading for so long that others should get its slot."""
        is_loading = not (held.files or held.has_ended)
        return is_loading and self._is_permanent and held.since < clock.now() - SLOW_LOAD

    def update(self, held_runs: Iterable[HeldRun], stored: StoredProblems) -> None:
        """Clean up unused files if that is due, and update this node's load problems."""
        self._loader.clean_if_due((held.run, held.launch) for held in held_runs if held.launch)
        if self._is_permanent:
            self._problems.update(stored)

    def _prepare(self, held: HeldRun) -> Launch | Ending | None:
        run, timeout = held.run, self._loader.timeout
        if not (loaded := self._loader.load(run, held.since)):
            # The package restore has its own timeout, with a better message. This check is for a
            # folder that hangs.
            if clock.now() - held.since > timeout + self._timing.lease:
                raise LoadError(
                    f"Loading took more than {timeout:g} s (WorkflowLoadTimeoutSeconds)."
                )
            return None
        if held.lends_slot:  # Another run may have its slot, so the master places it again.
            return retry_or_end.released(run)
        version_folder = partial(self._loader.whole_folder, run, loaded)
        if not (folder := self._folders.ready(held, loaded.unpacked.manifest, version_folder)):
            return None
        secrets, parameters = held.secrets.for_launch(run, run.sealed_parameters)
        self._problems.loaded(run)
        held.step = loaded.pipeline.steps[run.step] if loaded.pipeline and run.step else None
        launch = launch_of(held, loaded, folder, self._cluster, self._timing, secrets)
        launch = launch._replace(can_suspend=self._is_permanent, parameters=parameters)
        launch = filled(launch, held, loaded)
        if run.options.env_file:
            launch = held.secrets.with_env_file(launch, loaded.env_places)
        return with_runtime(launch, loaded.runtime)

    def _try_load(self, database: Database, run: Assignment) -> None:
        if not self._node.serves(run.reach.team):
            return
        secrets = RunSecrets.of(Vault(database, self._settings), run)
        secrets.for_launch(run, run.sealed_parameters)
        if run.options.env_file:
            secrets.env_file()
        self._loader.load_now(run)
