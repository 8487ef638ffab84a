"""A certificate that fails is refused with its own cause."""

from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from store.model.refusals import Unavailable
from store.service.server import tls_context
from syncclient.connection import Endpoint
from syncclient.transport import Transport
from tests.support.serving import serving


def for_localhost(path, days_left):
    key, name = Ed25519PrivateKey.generate(), x509.Name.from_rfc4514_string("CN=localhost")
    end = datetime.now(UTC) + timedelta(days_left)
    made = x509.CertificateBuilder(name, name, key.public_key(), 1, end - timedelta(30), end)
    made = made.add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), False)
    secret = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    path.write_bytes(made.sign(key, None).public_bytes(Encoding.PEM) + secret)
    return str(path)


@pytest.mark.parametrize(
    ("host", "days_left", "is_named", "cause"),
    [
        ("localhost", 1, False, "name it with --ca-file"),
        ("127.0.0.1", 1, True, "is for another name"),
        ("localhost", -1, True, "has expired"),
    ],
)
def test_the_cause_is_named(home, tmp_path, host, days_left, is_named, cause):
    pem = for_localhost(tmp_path / "both.pem", days_left)
    with serving(home, tls=tls_context(pem, None)) as served:
        url = served.url.replace("127.0.0.1", host)
        endpoint = Endpoint(url, served.owner_token, pem if is_named else None)
        with Transport(endpoint) as transport, pytest.raises(Unavailable, match=cause):
            transport.whoami()
