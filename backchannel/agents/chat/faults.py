"""Whose fault an exception is: the server's, the setup's or the agent's."""

import enum


class ServerError(Exception):
    """An agent raises it when a service that it needs has failed. The dialog then counts neither for nor against it."""


class RejectedDialogError(Exception):
    """A server refuses to go on with a dialog because of what the model did in it, so the dialog fails."""

    def __init__(self, cause: str, reason: str) -> None:
        super().__init__(reason)
        self.cause = cause


class Fault(enum.Enum):
    SERVER = enum.auto()
    SETUP = enum.auto()
    """A wrong key, model or address, which would break every dialog."""
    AGENT = enum.auto()


SETUP_STATUSES = (401, 402, 403, 404, 405)

_NETWORK_ERRORS = {
    "ConnectionError",
    "TimeoutError",
    "Timeout",
    "URLError",
    "TransportError",
    "APIConnectionError",
    "ClientConnectionError",
}
"""The base classes in Python, requests, httpx, aiohttp and model makers' clients. By name, so that none is imported."""


def is_passing(status: int) -> bool:
    """Whether the same request may succeed later."""
    return status in (408, 409, 429) or status >= 500


def _http_status(error: BaseException) -> int | None:
    for holder in (error, getattr(error, "response", None)):
        for name in ("status_code", "status"):
            status = getattr(holder, name, None)
            if isinstance(status, int):
                return status
    return None


def fault_of(error: BaseException) -> Fault:
    """Users' own agents call servers through any client, and seldom catch what it raises."""
    status = _http_status(error)
    if status in SETUP_STATUSES:
        return Fault.SETUP
    if status is not None:
        return Fault.SERVER if is_passing(status) else Fault.AGENT
    if isinstance(error, ServerError) or any(kind.__name__ in _NETWORK_ERRORS for kind in type(error).__mro__):
        return Fault.SERVER
    cause = error.__cause__
    return Fault.AGENT if cause is None or cause is error else fault_of(cause)
