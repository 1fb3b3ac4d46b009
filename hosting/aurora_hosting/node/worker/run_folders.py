"""Gives each attempt a folder of its own, and keeps what the attempt changes there.

A folder is used again. If it holds the right files and a run touches none, the loop only has to
look at it. All other work happens on threads.
"""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path

from loguru import logger

from aurora_hosting.bundles.folders import label_of
from aurora_hosting.bundles.manifest import Manifest
from aurora_hosting.errors import AuroraError
from aurora_hosting.files.attempt_files import AttemptFiles, RunTakenError
from aurora_hosting.files.node_files import NodeFiles
from aurora_hosting.files.run_folder import RunFolder
from aurora_hosting.files.starting_files import StartingFiles, holding
from aurora_hosting.models import Status
from aurora_hosting.node import retry_or_end
from aurora_hosting.node.base_launch import workdir_of
from aurora_hosting.node.worker.call_handlers import step_row
from aurora_hosting.node.worker.file_work import FileWork
from aurora_hosting.node.worker.held_run import HeldRun
from aurora_hosting.node.worker.loader import LoadError
from aurora_hosting.store.files import own
from aurora_hosting.store.runs.attempts import Assignment
from aurora_hosting.store.runs.endings import Ending
from aurora_hosting.store.tasks import saved_steps
from aurora_hosting.supervisor.messages import NodeCall, Notes
from aurora_workflows._protocol.steps import COMPLETED, TASK, Step
from aurora_workflows._protocol.storable import storable

MOST_FILES_ON_LOOP = 100  # A larger folder is looked at on a thread.
CLEAN_EVERY = 300.0
LONGEST_IDLE = 3600.0
JUST_SEEN = 0.02  # A folder that a run left so recently needs no second look.


class RunFolders:
    def __init__(
        self,
        node: NodeFiles,
        on_loop: Callable[[Callable[[], None]], None],
        on_ready: Callable[[], None],
    ) -> None:
        self._node = node
        self._on_loop = on_loop
        self._on_ready = on_ready
        # The last folder is used first, because a spare process may be waiting in it.
        self._idle: dict[tuple[int, int, str], list[RunFolder]] = {}
        self._owned: set[str] = set()
        self._clean_every = min(CLEAN_EVERY, node.settings.retention.files / 4)
        self._next_cleaning = time.monotonic() + self._clean_every / 60
        self._cleaner: threading.Thread | None = None

    def ready(
        self, held: HeldRun, manifest: Manifest, version_folder: Callable[[], Path]
    ) -> str | None:
        """Return the run's folder, or None while it is filled. Raises AuroraError if that fails."""
        work = held.files or self._begin(held, manifest, version_folder)
        if isinstance(work.error, OSError):
            raise LoadError(f"Cannot prepare a folder for the run: {work.error}")
        if work.error:
            raise work.error
        return work.files.folder.path if work.is_ready else None

    def save_task(
        self,
        held: HeldRun,
        call: NodeCall | Notes,
        then: Callable[[HeldRun, NodeCall, str | None], None],
    ) -> bool:
        """Return False if the call can be answered now. Else store the task's files with it first.

        `then` gets the reason why the files cannot be stored, or None.
        """
        work = held.files
        if isinstance(call, Notes) or call.operation != "save" or not work:
            return False
        if held.run.options.workdir:
            return False
        if not work.is_busy and _is_untouched(work.files.folder, with_code=False):
            return False
        step = Step._make(call.arguments[0])
        if step.kind != TASK or step.status != COMPLETED:
            return False

        def done(outcome: Future[None]) -> None:
            error = outcome.exception()
            if not isinstance(error, RunTakenError):
                refusal = f"The files of the task {step.name} cannot be stored: {error}"
                then(held, call, refusal if error else None)

        writes = saved_steps.save_queries(self._node.node.id, [step_row(held, step)])
        work.add(partial(work.files.save_task, writes, _private(held)), done)
        return True

    def end(
        self, held: HeldRun, ending: Ending, then: Callable[[HeldRun, Ending, list[str]], None]
    ) -> None:
        """Keep the files of an attempt whose processes are gone, and then pass on its ending."""
        assert held.files
        work, run = held.files, held.run
        files, notes = work.files, work.files.folder.notes
        if not (work.is_busy or files.has_unkept_changes) and _is_untouched(files.folder):
            self._put_back(held)
            then(held, ending, notes)
            return

        def done(outcome: Future[list[str]]) -> None:
            if not (error := outcome.exception()):
                self._put_back(held)
                then(held, ending, notes + outcome.result())
                return
            self.drop(held)
            if not isinstance(error, AuroraError | OSError | RunTakenError):
                logger.opt(exception=error).error("Cannot keep the files of run {}.", run.id)
            cause = storable(
                f"Its files cannot be kept: {str(error).rstrip('.')}. "
                f"They are in {files.folder.path} on the node."
            )
            is_good = ending.status in (Status.COMPLETED, Status.WAITING)
            then(held, retry_or_end.failed(run, cause) if is_good else ending, [*notes, cause])

        is_finished_step = bool(run.step) and ending.status in (Status.COMPLETED, Status.ERROR)
        work.add(
            partial(files.end, held.mask, _private(held), is_finished_step=is_finished_step), done
        )

    def drop(self, held: HeldRun) -> None:
        """Give up the run's folder. If a process may have used it, it stays for the cleaning."""
        if not (work := held.files):
            return
        if work.is_ready and not held.is_launched:
            self._put_back(held)
            return
        held.files, work.is_dropped = None, True
        self._owned.discard(path := work.files.folder.path)
        if not (held.is_launched or work.is_busy):
            threading.Thread(target=self._node.disk.remove_folder, args=[path], daemon=True).start()

    def clean_if_due(self) -> None:
        now = time.monotonic()
        if now < self._next_cleaning or (self._cleaner and self._cleaner.is_alive()):
            return
        self._next_cleaning = now + self._clean_every
        unused = self._take_idle(
            before=now - min(LONGEST_IDLE, self._node.settings.retention.files)
        )
        in_use = {workflow_id for workflow_id, *_ in self._idle}
        for workflow_id in self._node.known.keys() - in_use:
            del self._node.known[workflow_id]
        arguments = unused, set(self._owned)
        self._cleaner = threading.Thread(
            target=self._clean, args=arguments, name="cleaner", daemon=True
        )
        self._cleaner.start()

    def close(self) -> None:
        for path in self._take_idle(before=time.monotonic() + 1):
            self._node.disk.remove_folder(path)

    def _begin(
        self, held: HeldRun, manifest: Manifest, version_folder: Callable[[], Path]
    ) -> FileWork:
        run = held.run
        idle = self._idle.get(_key(run))
        folder = idle.pop() if idle else self._new_folder(run, manifest)
        files = AttemptFiles(self._node, run, folder, workdir_of(run.options, folder.path))
        held.files = work = FileWork(files, self._on_loop)
        kept = self._node.known_set(run)
        if kept and _can_begin_at_once(folder, run):
            files.start, work.is_ready = StartingFiles(kept, {}), True
            folder.hand_out()
            return work

        def done(outcome: Future[None]) -> None:
            work.error = outcome.exception()
            work.is_ready = not work.error
            folder.hand_out()
            self._on_ready()

        work.add(partial(files.prepare, version_folder), done)
        return work

    def _new_folder(self, run: Assignment, manifest: Manifest) -> RunFolder:
        path = self._node.disk.new_folder(label_of(run.workflow, run.version, run.sha256))
        self._owned.add(path)
        return RunFolder(path, manifest)

    def _put_back(self, held: HeldRun) -> None:
        assert held.files
        folder, held.files = held.files.files.folder, None
        if folder.is_broken:
            self._owned.discard(folder.path)
        else:
            # The next test has another workflow id, so the next cleaning takes a test's folder.
            folder.idle_since = time.monotonic() - (LONGEST_IDLE if held.run.test_of else 0)
            self._idle.setdefault(_key(held.run), []).append(folder)

    def _take_idle(self, before: float) -> list[str]:
        taken = {f.path for some in self._idle.values() for f in some if f.idle_since < before}
        rest = {key: [f for f in some if f.path not in taken] for key, some in self._idle.items()}
        self._idle = {key: folders for key, folders in rest.items() if folders}
        self._owned -= taken
        return list(taken)

    def _clean(self, unused: list[str], owned: set[str]) -> None:
        node = self._node
        for path in unused:
            node.disk.remove_folder(path)
        retention, in_use = node.settings.retention, partial(own.copies_in_use, node.database)
        with suppress(AuroraError):  # The next cleaning tries again.
            node.disk.clean(owned, in_use, retention.files, retention.leftover_megabytes << 20)
        node.database.close()


def _key(run: Assignment) -> tuple[int, int, str]:
    return run.workflow_id, run.version, run.sha256


def _private(held: HeldRun) -> set[str]:
    """Return the files that Aurora writes for the run, such as that of `--env-file`."""
    return {path for path, _ in held.launch.private_files} if held.launch else set()


def _can_begin_at_once(folder: RunFolder, run: Assignment) -> bool:
    if run.has_own_files or run.options.outputs or folder.holds != holding(run, run.files_revision):
        return False
    if time.monotonic() - folder.idle_since < JUST_SEEN:
        return True
    return len(folder.entries) <= MOST_FILES_ON_LOOP and folder.looks_unchanged()


def _is_untouched(folder: RunFolder, *, with_code: bool = True) -> bool:
    return len(folder.entries) <= MOST_FILES_ON_LOOP and folder.is_untouched(with_code=with_code)
