"""What this package raises and warns of."""

import grpc

NO_ANSWER = "no answer from rdmad"
# How the versions of gRPC say that a connection has gone silent.
_SILENCES = ("keepalive watchdog", "ping timeout", "Connection timed out", "recvmsg:")
_FAILURES = ("failed to connect", "DNS resolution", "Socket closed", "Connection reset")
# And that a server which is stopping has ended a call. This side's own cancelling has other words.
_CUTS = ("CANCELLED", "Cancelled", "Cancelling all calls", "Received RST_STREAM")


class Error(Exception):
    """The message gives the cause and the cure. `code` is the name of a gRPC status code."""

    code = "UNKNOWN"


class InvalidArgumentError(Error, ValueError):
    code = "INVALID_ARGUMENT"


class NotFoundError(Error):
    code = "NOT_FOUND"


class AlreadyExistsError(Error):
    code = "ALREADY_EXISTS"


class FailedPreconditionError(Error):
    code = "FAILED_PRECONDITION"


class AbortedError(Error):
    code = "ABORTED"


class ResourceExhaustedError(Error):
    code = "RESOURCE_EXHAUSTED"


class PermissionDeniedError(Error):
    code = "PERMISSION_DENIED"


class UnavailableError(Error):
    code = "UNAVAILABLE"


class DeadlineExceededError(Error, TimeoutError):
    code = "DEADLINE_EXCEEDED"


_BY_CODE = {kind.code: kind for kind in Error.__subclasses__()}


class ReleasedError(Error):
    """A frame's bytes were asked for after its slot had been given back."""

    code = "FAILED_PRECONDITION"


class KeptViewsError(Error):
    """A loop would wait for ever for slots that this program's own views hold."""

    code = "FAILED_PRECONDITION"


class LossError(Error):
    """With `on_loss="raise"`: frames were lost, or the endpoint has failed."""

    code = "DATA_LOSS"


class LossWarning(UserWarning):
    """The same, by default."""


class BlockedWarning(UserWarning):
    """No frame can arrive, because another reader holds every slot."""


class ForkError(Error):
    """A reader, sender or stream was used in a child of the process that opened it."""

    code = "FAILED_PRECONDITION"


class DamageError(Error):
    """A recording is cut short or corrupt, or has a frame that was DAMAGED when it came."""

    code = "DATA_LOSS"


class DamageWarning(UserWarning):
    """The same, where the reading goes on."""


class FallbackWarning(UserWarning):
    """Shared memory cannot be used, so payloads come through gRPC."""


def is_silence(error: Error) -> bool:
    """Whether gRPC has given up on a connection from which nothing came, not even a refusal."""
    return "timeout" in str(error) or "timed out" in str(error)


def from_grpc(failure: grpc.RpcError, target: str) -> Error:
    code, message = failure.code().name, failure.details() or ""
    # These come from gRPC itself, and name no cure.
    if code == "CANCELLED" and (not message or message.startswith(_CUTS)):
        code = "UNAVAILABLE"
        message = f"{NO_ANSWER} at {target}, which has ended the call; check that it still runs"
    elif message.startswith(_SILENCES):
        message = (f"{NO_ANSWER} at {target} ({message}); check that it runs there, and that its "
                   "host can still be reached")
    elif code == "DEADLINE_EXCEEDED" or message.startswith(_FAILURES):
        message = f"{NO_ANSWER} at {target} ({message}); check that it runs there"
        if "Connection refused" not in message and not target.startswith("unix:"):
            message += ", and that both sides agree on TLS and each other's certificates"
        elif "Permission denied" in message:
            message += ", and that this user is in the socket's group"
    elif code == "UNIMPLEMENTED" and not message:
        message = (f"the server at {target} lacks this call; give rdmad's --listen address, not "
                   "--peer-listen, or update it")
    elif "Received message larger than max" in message:
        message += "; send less in one call, or give local_offset and length to send from a region"
    error = _BY_CODE.get(code, Error)(message)
    error.code = code
    return error
