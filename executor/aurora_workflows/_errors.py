"""What a workflow can catch, besides its tasks' own exceptions and TimeoutError."""


class WorkflowError(Exception):
    """A call to Aurora was refused. The message names the cause."""


class ReplayError(WorkflowError):
    """A replay cannot tell which saved result belongs to a call."""


class ChildError(WorkflowError):
    """A child run ended Error or Cancelled."""
