"""Errors, each named for the caller's next move."""

from typing import Any


class PostroomError(Exception):
    """The root of Postroom's errors. `code` is stable, and `detail` says what to do next."""

    status = 500
    code = "internal_error"

    def __init__(
        self,
        detail: str,
        *,
        code: str | None = None,
        status: int | None = None,
        extra: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(detail)
        self.detail = detail
        self.code = code or self.code
        self.status = status or self.status
        self.extra = extra or {}


class InvalidRequest(PostroomError):
    """Fix the request. Nothing was written."""

    status = 422
    code = "invalid_request"


class NotAllowed(PostroomError):
    """Use another token, or ask for the permission."""

    status = 403
    code = "forbidden"


class NotFound(PostroomError):
    """It does not exist, or the caller may not read it."""

    status = 404
    code = "not_found"


class Conflict(PostroomError):
    """The state is not what the request assumed: look again, then decide."""

    status = 409
    code = "conflict"


class TryLater(PostroomError):
    """A store is down, full or busy. Nothing was written."""

    status = 503
    code = "unavailable"


class Unconfirmed(TryLater):
    """The change may or may not be on disk: resend it, with the same idempotency key."""

    code = "unconfirmed"


class Unanswered(PostroomError):
    """No reply came in time. The question stays open, and its id is `extra["id"]`."""

    status = 408
    code = "unanswered"


class Rejected(PostroomError):
    """A view will never take this data. Its batch is split, and the event at fault is parked."""

    code = "rejected"


class SetupError(PostroomError):
    """The operator must fix a setting, a file or a server."""

    status = 503
    code = "misconfigured"


class WrongJournal(SetupError):
    """A home or view belongs to another journal, and was left untouched."""

    code = "journal_mismatch"


_BY_STATUS: dict[int, type[PostroomError]] = {
    401: NotAllowed,
    403: NotAllowed,
    404: NotFound,
    409: Conflict,
    429: TryLater,
}
_BY_CODE: dict[str, type[PostroomError]] = {
    Unconfirmed.code: Unconfirmed,
    WrongJournal.code: WrongJournal,
    "older_format": SetupError,
}


def from_problem(problem: dict[str, Any]) -> PostroomError:
    """The error for a problem document, from the API or from a journal script."""
    status, code = problem["status"], problem["code"]
    general = InvalidRequest if status < 500 else TryLater if status > 500 else PostroomError
    kind = _BY_CODE.get(code) or _BY_STATUS.get(status, general)
    extra = {k: v for k, v in problem.items() if k not in ("type", "title", "status", "code", "detail")}
    return kind(problem["detail"], code=code, status=status, extra=extra)
