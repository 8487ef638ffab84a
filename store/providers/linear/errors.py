"""What goes wrong with Linear, as refusals that callers can tell apart."""

from store.model.refusals import Refusal, Unavailable
from store.model.shape import Json


class LinearError(Refusal):
    """Linear answered, and said no."""

    default_reason = "linear_error"


class NotConnected(LinearError):
    default_reason = "linear_not_connected"


class KeyRejected(LinearError):
    default_reason = "linear_key_rejected"


class NotFound(LinearError):
    default_reason = "linear_not_found"


class TooComplex(LinearError):
    default_reason = "linear_too_complex"


class Unreachable(Unavailable):
    """Nothing was changed in Linear."""

    default_reason = "linear_unreachable"


class RateLimited(Unreachable):
    default_reason = "linear_rate_limited"

    def __init__(self, why: str, retry_at: str) -> None:
        super().__init__(f"{why}; try again after {retry_at}", retryAt=retry_at)
        self.retry_at = retry_at


class Uncertain(Refusal):
    """A mutation went out and no answer came. Read to learn whether it applied; never resend."""

    default_reason = "linear_uncertain"


def is_rate_limit(errors: list[Json]) -> bool:
    return any("ratelimited" in _kinds(error) for error in errors)


def explain(status: int, errors: list[Json]) -> LinearError:
    """The refusal for a reply that carries errors, or a status other than 200."""
    if status == 401 or any("authentication_error" in _kinds(error) for error in errors):
        return KeyRejected(
            "Linear rejected the key; make a new one in Linear's settings, then run "
            "`muster linear connect` or set LINEAR_API_KEY"
        )
    said = "; ".join(dict.fromkeys(_words(error) for error in errors))[:500] or f"HTTP {status}"
    messages = " ".join(str(error.get("message")) for error in errors).lower()
    if "entity not found" in messages:
        return NotFound(f"Linear said: {said}")
    if "too complex" in messages:
        return TooComplex(f"Linear said: {said}")
    return LinearError(f"Linear said: {said}")


def _kinds(error: Json) -> set[str]:
    extensions = error.get("extensions") or {}
    return {str(extensions.get(key)).lower().replace(" ", "_") for key in ("code", "type")}


def _words(error: Json) -> str:
    presentable = (error.get("extensions") or {}).get("userPresentableMessage")
    return str(presentable or error.get("message"))
