"""Writes the message that asks people to answer a question."""

from aurora_hosting.common.instants import to_text
from aurora_hosting.store.tasks.questions import StoredQuestion
from aurora_schema.values import FOREVER

NEEDS_APPROVAL = " needs approval"


def subject_of(question: StoredQuestion) -> str:
    return f"Run {question.run_id} of {question.workflow}{NEEDS_APPROVAL}"


def page_of(question: StoredQuestion) -> str:
    """An approver may not open the run's page, so the link leads to the question."""
    return f"approvals/{question.id}"


def body_of(question: StoredQuestion, link: str | None) -> str:
    """The link comes first, because a service may cut off a long message. It holds no login."""
    lines = [
        link and f"Answer here: {link}",
        question.title,
        question.question,
        f"Put to: {', '.join(question.asked) or 'any approver'}",
        question.deadline != FOREVER and f"It expires at {to_text(question.deadline)}.",
        f"    aurora approve {question.run_id} --question {question.id} [--reject]",
    ]
    return "\n".join(line for line in lines if line)
