"""Failures of a request to the pool. A tool's own failure is a Result instead."""


class PoolError(Exception):
    """The pool refused a request. `status` is the HTTP status, if there was one."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class UnreachableError(PoolError, ConnectionError):
    """The pool gave no answer in time. A call that was sent may still run."""


class ConflictError(PoolError):
    """The id belongs to other calls, or the call is in no state for this request."""
