"""Describes the questions that runs put to people."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING

from aurora_hosting.access.answering import may_answer
from aurora_hosting.common.instants import to_datetime
from aurora_schema.values import FOREVER

if TYPE_CHECKING:  # Every command imports this module, and the store is slow to import.
    from aurora_hosting.store.tasks.questions import StoredQuestion


class ApprovalStatus(StrEnum):
    OPEN = "Open"
    APPROVED = "Approved"
    REJECTED = "Rejected"
    EXPIRED = "Expired"
    WITHDRAWN = "Withdrawn"  # The run ended or went on without an answer.


@dataclass(frozen=True)
class Approval:
    """A question, with its answer if it has one."""

    id: int
    run_id: int
    workflow: str
    team: str | None
    title: str | None  # the run's title
    step: str | None  # the pipeline's `approve` step
    question: str
    by: list[str]  # the people and groups that were asked; empty for any approver
    status: ApprovalStatus
    asked_at: datetime
    expires_at: datetime | None
    may_answer: bool  # whether the caller is one of those asked
    answered_by: str | None
    answered_at: datetime | None
    comment: str | None
    is_test: bool = False  # True if the test of a draft asks


def described(stored: "StoredQuestion") -> Approval:
    return Approval(
        id=stored.id,
        run_id=stored.run_id,
        workflow=stored.workflow,
        team=stored.team,
        title=stored.title,
        step=stored.step,
        question=stored.question,
        by=stored.asked,
        status=_status(stored),
        asked_at=to_datetime(stored.created_at),
        expires_at=None if stored.deadline == FOREVER else to_datetime(stored.deadline),
        may_answer=may_answer(stored.asked, stored.team),
        answered_by=stored.answered_by,
        answered_at=to_datetime(stored.answered_at) if stored.answered_at else None,
        comment=stored.comment,
        is_test=stored.is_test,
    )


def _status(stored: "StoredQuestion") -> ApprovalStatus:
    if stored.is_open:
        return ApprovalStatus.OPEN
    if stored.answered_at:
        return ApprovalStatus.APPROVED if stored.approved else ApprovalStatus.REJECTED
    is_late = stored.deadline <= stored.stopped_at
    return ApprovalStatus.EXPIRED if is_late else ApprovalStatus.WITHDRAWN
