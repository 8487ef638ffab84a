import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import httpx
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from store.service.server import listen, tls_context
from tests.support.calling import refused
from tests.support.serving import bearer, serving


def test_only_known_names_and_addresses_are_answered(home):
    with serving(home, host_names=["Muster.example:443"]) as served:

        def reason(**headers):
            return served.http.get("/v1/whoami", headers=headers).json().get("reason")

        for host in (
            "localhost:80",
            "[::1]:7878",
            "192.0.2.1",
            "muster.example",
            "MUSTER.example.",
        ):
            assert reason(Host=host) is None, host
        for host in ("evil.example", "localhost.evil.example", "127.0.0.1.evil.example", "[", ""):
            assert reason(Host=host) == "unknown_host", host
        assert reason(Origin=served.url) is None
        for origin in ("https://evil.example", "null", "http://127.0.0.1:1"):
            assert reason(Origin=origin) == "foreign_origin", origin


def test_a_page_elsewhere_cannot_open_a_websocket(served):
    options = {"additional_headers": bearer(served.owner_token), "proxy": None}
    with pytest.raises(InvalidStatus, match="403"):
        connect(served.socket_url, origin="https://evil.example", **options)


def test_a_port_in_use_is_named():
    with listen() as taken, refused("unavailable", "choose another `--host` or `--port`"):
        listen(port=taken.getsockname()[1])


def test_tls_is_served(home, tmp_path):
    pem = self_signed(tmp_path / "both.pem")
    with serving(home, tls=tls_context(pem, None)) as served:
        assert served.url.startswith("https://")
        with served.client(served.owner_token, ssl.create_default_context(cafile=pem)) as http:
            assert http.get("/v1/whoami").json()["role"] == "owner"
            with pytest.raises(httpx.TransportError):
                http.get(served.url.replace("https", "http") + "/healthz")


def test_a_file_that_is_no_certificate_is_named(tmp_path):
    (tmp_path / "notes.txt").write_text("hello")
    with refused(match=r"notes\.txt.*PEM"):
        tls_context(tmp_path / "notes.txt", None)


def self_signed(path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "muster")])
    hour = timedelta(hours=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - hour, now + hour)
        .add_extension(
            x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False
        )
        .sign(key, hashes.SHA256())
    )
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    path.write_bytes(certificate.public_bytes(pem) + private)
    return path
