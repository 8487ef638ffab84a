"""Where a service is, and the file that makes a home its client."""

import os
from urllib.parse import urlsplit
lazy import ipaddress

import msgspec

from store.files import make_private_folder, write_file
from store.home import Home
from store.model.refusals import BadInput, Damaged
from store.model.shape import Shape


class Endpoint(Shape):
    url: str
    token: str
    ca_file: str | None = None
    """A certificate to trust besides the system's, for a service with its own."""
    allow_cleartext: bool = False

    def __repr__(self) -> str:
        return f"Endpoint({self.url!r})"

    @property
    def is_encrypted(self) -> bool:
        return urlsplit(self.url).scheme == "https"

    @property
    def is_loopback(self) -> bool:
        host = urlsplit(self.url).hostname or ""
        try:
            return ipaddress.ip_address(host).is_loopback
        except ValueError:
            return host == "localhost"

    def check(self) -> None:
        """Refuse an address that is not one, or that would show the token to the network."""
        if not _is_plain_address(self.url):
            raise BadInput("a service's address looks like https://host:port, and holds no secret")
        if not (self.token.isascii() and self.token.isprintable()):
            raise BadInput("that is not a Muster token; `muster token create` makes one")
        if not (self.is_encrypted or self.is_loopback or self.allow_cleartext):
            raise BadInput(
                f"{self.url} would carry your token in clear text; use https, or on a network that "
                "you trust, --allow-cleartext (MUSTER_ALLOW_CLEARTEXT=1)"
            )


def _is_plain_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        # A socket encodes the name in this way, and what it raises then is no network fault.
        has_host = bool((parts.hostname or "").encode("idna")) and parts.port != 0
    except ValueError:
        return False
    has_extras = "@" in parts.netloc or parts.query or parts.fragment
    is_one_word = url.isprintable() and " " not in url
    return parts.scheme in ("http", "https") and has_host and is_one_word and not has_extras


def from_environment() -> Endpoint | None:
    """The service that MUSTER_URL names."""
    if not (url := os.environ.get("MUSTER_URL", "").strip()):
        return None
    if not (token := os.environ.get("MUSTER_TOKEN", "").strip()):
        raise BadInput("MUSTER_URL needs MUSTER_TOKEN; `muster token create` makes one")
    allow_cleartext = os.environ.get("MUSTER_ALLOW_CLEARTEXT") == "1"
    return Endpoint(url, token, os.environ.get("MUSTER_CA_FILE"), allow_cleartext)


def load(home: Home) -> Endpoint | None:
    """The service that this home is connected to."""
    try:
        return msgspec.json.decode(home.connection.read_bytes(), type=Endpoint)
    except FileNotFoundError:
        return None
    except (OSError, msgspec.DecodeError) as error:
        raise Damaged(f"cannot read {home.connection} ({error}); run `muster connect`") from None


def save(home: Home, endpoint: Endpoint) -> None:
    make_private_folder(home.folder)
    write_file(home.connection, [msgspec.json.encode(endpoint)], 0o600)
