"""Lists the questions that runs put to people, and answers them."""

from collections.abc import Iterator
from contextlib import AbstractContextManager

from aurora_config.settings import Settings
from aurora_hosting.access.answering import may_answer, require_answerer
from aurora_hosting.access.rights import Role
from aurora_hosting.access.scope import current_scope, may, seeing
from aurora_hosting.common.field_errors import FieldError, StaleError
from aurora_hosting.common.instants import to_text
from aurora_hosting.common.messages import shown, some_of
from aurora_hosting.errors import AuroraError, InputError, NotFoundError
from aurora_hosting.files.previews import FilePreview, preview
from aurora_hosting.insight.approvals import Approval, ApprovalStatus, described
from aurora_hosting.models import Run
from aurora_hosting.operations.lookup import LARGEST_ID
from aurora_hosting.operations.outputs import Output, Outputs
from aurora_hosting.store.access.audit import AuditEntry, current_actor, recorded
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.tasks import questions
from aurora_hosting.store.tasks.questions import StoredQuestion
from aurora_workflows._protocol.storable import storable

LONGEST_COMMENT = 1000

Found = list[Approval]
Files = list[Output]


class Approvals:
    """A viewer sees all questions of a team. An approver sees only those that are put to it."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._outputs = Outputs(database, settings)

    def list(self, run: Run | int | None = None) -> Found:
        """Return the open questions, oldest first. With `run`, also its closed ones."""
        with in_own_teams():
            found = questions.open_questions(self._database) if run is None else self._of_run(run)
            return [described(one) for one in found if _may_see(one)]

    def get(self, question: int) -> Approval:
        return described(self._find(question))

    def answer(
        self,
        run: Run | int,
        *,
        approved: bool,
        comment: str = "",
        question: int | None = None,
    ) -> Approval:
        """Answer the open question of a run, or of one of its steps or children.

        `question` is the id of the question that you have read. Only the first answer counts, and a
        later one raises StaleError.
        """
        if not isinstance(approved, bool):  # A text such as "no" must never approve.
            raise InputError(f"`approved` must be True or False, and it is {shown(approved)}.")
        comment = _checked_comment(comment)
        stored = self._choose(run, question)
        require_answerer(stored.asked, stored.team, "Answering this question")
        action = "run.approve" if approved else "run.reject"
        detail = f"run {stored.run_id}, {shown(stored.question)}" + f": {comment}" * bool(comment)
        with recorded(action, stored.workflow, detail, run=stored.run_id, team=stored.team):
            is_first = questions.answer(self._database, stored, approved, _own_name(), comment)
        now = self._find(stored.id)
        if not is_first:
            raise StaleError(f"Your answer does not count. {_why_closed(now)}")
        return described(now)

    def answer_made_by(self, entry: AuditEntry) -> Approval:
        """Return the question of an audit entry, as the result of a repeated answer."""
        own = [one for one in self.list(entry.run_id) if one.answered_by == _own_name()]
        if earlier := [(at, one.id) for one in own if (at := one.answered_at) and at <= entry.at]:
            return self.get(max(earlier)[1])
        raise NotFoundError(f"That answer was given already, and run {entry.run_id} is deleted.")

    def outputs(self, question: int) -> Files:
        """Return the outputs of the run that asks, or of the pipeline that it is a step of."""
        with in_own_teams():
            run_id = self._run_with_outputs(question)
            return self._outputs.list(run_id) if run_id else []

    def stream_output(self, question: int, path: str) -> tuple[int, Iterator[bytes]]:
        with in_own_teams():
            if not (run_id := self._run_with_outputs(question)):
                raise NotFoundError(f"Question {question} is closed, so it shows no outputs.")
            return self._outputs.stream(run_id, path)

    def preview_output(self, question: int, path: str) -> FilePreview:
        return preview(path, *self.stream_output(question, path))

    def _run_with_outputs(self, question: int) -> int | None:
        """An approver does not see what a run writes after its question."""
        stored = self._find(question)
        is_shown = stored.is_open or may(Role.VIEWER, stored.team)
        return (stored.pipeline_run or stored.run_id) if is_shown else None

    def _find(self, question: int) -> StoredQuestion:
        with in_own_teams():
            found = questions.find(self._database, question) if 0 < question <= LARGEST_ID else None
        if not (found and _may_see(found)):
            raise NotFoundError(f"There is no question {question}, or it is not put to you.")
        return found

    def _of_run(self, run: Run | int) -> Iterator[StoredQuestion]:
        run_id = _id_of(run)
        return iter(questions.of_run(self._database, run_id) if 0 < run_id <= LARGEST_ID else ())

    def _choose(self, run: Run | int, question: int | None) -> StoredQuestion:
        with in_own_teams():
            found = [one for one in self._of_run(run) if question in (None, one.id)]
        if not (found := [*filter(_may_see, found)]):
            which = "" if question is None else f" {question}"
            raise NotFoundError(
                f"Run {_id_of(run)} has no question{which} for you. `aurora approvals` lists them."
            )
        waiting = [one for one in found if one.is_open]
        own = [one for one in waiting if may_answer(one.asked, one.team)]
        if len(own) > 1:
            which = some_of([f"{one.id} ({shown(one.question)})" for one in own])
            raise AuroraError(
                f"Run {_id_of(run)} has several open questions: {which}. Name one with --question."
            )
        return (own or waiting or found)[-1]


def _id_of(run: Run | int) -> int:
    return run.id if isinstance(run, Run) else int(run)


def in_own_teams() -> AbstractContextManager[None]:
    """Let the block see the teams in which the caller has any role."""
    rights = current_scope().rights
    return seeing(frozenset(rights.teams) or None if rights else None)


def _own_name() -> str:
    rights = current_scope().rights
    return rights.names[0] if rights and rights.names else current_actor()


def _may_see(stored: StoredQuestion) -> bool:
    return may(Role.VIEWER, stored.team) or may_answer(stored.asked, stored.team)


def _checked_comment(comment: str) -> str:
    if len(text := storable(comment.replace("\r\n", "\n").strip())) > LONGEST_COMMENT:
        cause = f"The comment has {len(text):,} characters. Shorten it to {LONGEST_COMMENT:,}."
        raise FieldError(cause, {"comment": cause})
    return text


def _why_closed(stored: StoredQuestion) -> str:
    if stored.answered_at:
        verb = "approved" if stored.approved else "rejected"
        return f"{stored.answered_by} {verb} this first, at {to_text(stored.answered_at)}."
    if described(stored).status == ApprovalStatus.EXPIRED:
        return f"The question expired at {to_text(stored.deadline)}."
    return f"Run {stored.run_id} no longer waits for it."
