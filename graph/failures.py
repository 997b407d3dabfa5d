"""Sorts the driver's errors: an outage is TryLater, data that Neo4j never takes is Rejected, and the rest are bugs."""

from collections.abc import Iterator
from contextlib import contextmanager

from neo4j import exceptions

from postroom.core.errors import PostroomError, Rejected, TryLater

_UNREACHABLE = (
    exceptions.ServiceUnavailable,
    exceptions.SessionExpired,
    exceptions.ConnectionPoolError,
    exceptions.ConfigurationError,
    OSError,
)
# The starts of Neo4j's status codes. It calls many things a client's error that no message has caused.
_OUTAGES = (
    "Neo.TransientError.",
    "Neo.ClientError.Cluster.",
    "Neo.ClientError.Database.",
    "Neo.ClientError.General.ForbiddenOnReadOnlyDatabase",
    "Neo.ClientError.General.ReadOnly",
    "Neo.ClientError.General.WriteOnReadOnlyAccessDatabase",
    "Neo.ClientError.Procedure.ProcedureTimedOut",
    "Neo.ClientError.Transaction.LockAcquisitionTimeout",
    "Neo.ClientError.Transaction.LockClientStopped",
    "Neo.ClientError.Transaction.Terminated",
    "Neo.ClientError.Transaction.TransactionTimedOut",
    "Neo.DatabaseError.Database.",
    "Neo.DatabaseError.General.IndexCorruptionDetected",
    "Neo.DatabaseError.General.StorageDamageDetected",
    # It cannot start, log or commit one, as on a full disk.
    "Neo.DatabaseError.Transaction.",
)
_LOGIN = "Neo.ClientError.Security."
# The second is what three wrong passwords in a row earn.
_WRONG_PASSWORD = (f"{_LOGIN}Unauthorized", f"{_LOGIN}AuthenticationRateLimit")
_BAD_DATA = (
    "Neo.ClientError.Schema.ConstraintValidationFailed",
    "Neo.ClientError.Statement.ArgumentError",
    "Neo.ClientError.Statement.SemanticError",
    "Neo.ClientError.Statement.TypeError",
    # Among others, a value that is too long for its index.
    "Neo.DatabaseError.Statement.ExecutionFailed",
)


@contextmanager
def translated(*, writing: bool) -> Iterator[None]:
    try:
        yield
    except _UNREACHABLE as error:
        raise _down(str(error)) from error
    except exceptions.Neo4jError as error:
        if ours := _of_server(error.code or "", error.message or "", writing=writing):
            raise ours from error
        raise


def _of_server(code: str, message: str, *, writing: bool) -> PostroomError | None:
    if code in _WRONG_PASSWORD:
        return TryLater(
            "Neo4j refused the password. Check POSTROOM_NEO4J_USER and POSTROOM_NEO4J_PASSWORD.",
            code="graph_down",
        )
    if code.startswith(_LOGIN):
        return _down(message, advice="Check what POSTROOM_NEO4J_USER may do.")
    # Running out of memory is classed as transient, but only a smaller batch cures it.
    if code.startswith(_OUTAGES) and "Memory" not in code:
        return _down(message)
    if writing and code in _BAD_DATA:
        return Rejected(f"Neo4j rejected the write ({code}: {message[:300]}).")
    return None


def _down(cause: str, *, advice: str = "Try again.") -> TryLater:
    reason = cause.partition("\n")[0].rstrip(".:")
    return TryLater(f"Neo4j is not available ({reason}). {advice}", code="graph_down")
