import hashlib
import random

import pytest

from store.evidence.records import About
from store.model.ids import random_id
from store.model.refusals import Unavailable
from store.service.evidence_routes import PIECE_BYTES
from syncclient.connection import Endpoint
from syncclient.evidence import RemoteShelf
from syncclient.transport import Transport
from tests.support.serving import bearer, serving

PAGE = b"<script>alert(1)</script>"


@pytest.fixture
def served(home, clock):
    with serving(home, clock=clock) as served:
        yield served


def upload_of(data, **fields):
    described = {"sha256": hashlib.sha256(data).hexdigest(), "size": len(data)}
    named = {"fileName": "page.html", "contentType": "text/html"}
    return {"idempotencyKey": random_id()} | described | named | fields


def announce(http, upload):
    return http.post("/v1/evidence/uploads", json=upload).json()


def push(http, data, **fields):
    return http.put(announce(http, upload_of(data, **fields))["uploadUrl"], content=data).json()


@pytest.mark.both_databases
def test_an_upload_is_announced_sent_and_received_once(served):
    http, upload = served.http, upload_of(PAGE, issueKey="ENG-4")
    receipt_url = f"/v1/evidence/receipts/{upload['idempotencyKey']}"
    pending = announce(http, upload)
    assert pending["state"] == "pending" and http.get(receipt_url).json() == pending
    applied = http.put(pending["uploadUrl"], content=PAGE).json()
    assert applied["state"] == "applied" and "uploadUrl" not in applied
    assert applied["reference"]["recordId"] == applied["recordId"]
    assert http.put(pending["uploadUrl"], content=PAGE).json() == applied
    assert announce(http, upload) == http.get(receipt_url).json() == applied
    assert announce(http, upload | {"caption": "Other"})["reason"] == "idempotency_conflict"
    assert announce(http, upload_of(PAGE, issueKey="ENG-5"))["state"] == "applied"
    status = http.get("/v1/evidence/status").json()
    assert (status["records"], status["blobs"]) == (2, 1)


def test_the_wrong_bytes_are_refused_and_the_right_ones_may_follow(served, home):
    http, upload = served.http, upload_of(PAGE)
    url = announce(http, upload)["uploadUrl"]
    for data, refusal in ((PAGE[::-1], "sha256"), (PAGE[1:], "size"), (PAGE * 9, "size")):
        response = http.put(url, content=data)
        assert (response.status_code, response.json()["refusal"]) == (409, f"{refusal}_mismatch")
    asked = {"idempotencyKey": upload["idempotencyKey"]}
    assert http.post("/v1/evidence/receipts", json=asked).json()["state"] == "refused"
    assert list(home.evidence.iterdir()) == []
    assert http.put(url, content=PAGE).json()["state"] == "applied"


def test_an_upload_is_its_announcers_alone_and_expires(served, clock):
    url = announce(served.http, upload_of(PAGE))["uploadUrl"]
    stranger = bearer(served.token("worker", "wren"))
    assert "no upload" in served.http.put(url, content=PAGE, headers=stranger).json()["message"]
    clock.advance(minutes=16)
    assert "no upload" in served.http.put(url, content=PAGE).json()["message"]


def test_every_route_needs_its_token_in_the_header_and_the_right_role(served):
    sha256 = push(served.http, PAGE)["sha256"]
    reads = [f"blobs/{sha256}", f"fetch?sha256={sha256}", f"preview?sha256={sha256}"]
    reads += ["records?issueKey=A-1", "recent", "status"]
    viewer, outsider = (bearer(served.token(role)) for role in ("viewer", "external"))
    with served.client() as http:
        for path in (f"/v1/evidence/{each}" for each in reads):
            statuses = [http.get(path, headers=who).status_code for who in ({}, outsider, viewer)]
            assert statuses == [401, 403, 200], path
        in_address = {"token": served.owner_token, "access_token": served.owner_token}
        assert http.get(f"/v1/evidence/{reads[0]}", params=in_address).status_code == 401
        for who, status in (({}, 401), (viewer, 403)):
            sent = http.post("/v1/evidence/uploads", json=upload_of(b"x"), headers=who)
            assert sent.status_code == status
            assert http.put("/v1/evidence/uploads/any", headers=who).status_code == status


def test_a_browser_saves_evidence_and_never_runs_it(served):
    sha256 = push(served.http, PAGE, fileName='a/"é\r\nX: y.html')["sha256"]
    found = served.http.post("/v1/evidence/fetch", json={"sha256": sha256}).json()
    assert found["url"] == f"/v1/evidence/blobs/{sha256}"
    response = served.http.get(found["url"])
    assert response.content == PAGE
    assert response.headers["content-type"] == "application/octet-stream"
    assert response.headers["x-content-type-options"] == "nosniff"
    assert response.headers["content-security-policy"].startswith("sandbox")
    saved_as = "attachment; filename*=UTF-8''%22%C3%A9%0D%0AX%3A%20y.html"
    assert response.headers["content-disposition"] == saved_as


def test_ranges(served):
    url = f"/v1/evidence/blobs/{push(served.http, b'0123456789')['sha256']}"
    for wanted, status, body in (
        ("2-4", 206, b"234"),
        ("8-99", 206, b"89"),
        ("-3", 206, b"789"),
        ("10-", 416, b""),
        ("0-1,4-5", 200, b"0123456789"),
    ):
        response = served.http.get(url, headers={"Range": f"bytes={wanted}"})
        assert (response.status_code, response.content) == (status, body), wanted


def test_records_recent_and_bad_questions(served):
    http = served.http
    for n in range(3):
        push(http, b"%d" % n, issueKey=f"ENG-{n % 2}", commit="a" * 40, fileName=f"{n}.log")

    def names(route, **asked):
        page = http.get(f"/v1/evidence/{route}", params=asked).json()
        return [each["fileName"] for each in page["records"]], page.get("nextCursor")

    assert names("records", issueKey="ENG-0") == (["2.log", "0.log"], None)
    assert len(names("records", commit="a" * 40)[0]) == 3
    first, cursor = names("recent", limit=2)
    assert (first, names("recent", cursor=cursor)) == (["2.log", "1.log"], (["0.log"], None))
    for bad in ("records", "recent?limit=101", "recent?colour=red", "preview", "blobs/%00"):
        assert http.get(f"/v1/evidence/{bad}").status_code == 400, bad
    for fault in ({"path": "notes.txt"}, {"idempotencyKey": "short"}, {"size": 2**60}):
        assert http.post("/v1/evidence/uploads", json=upload_of(b"") | fault).status_code == 400


@pytest.mark.both_databases
def test_the_client_pushes_reads_and_previews(served, tmp_path):
    with Transport(Endpoint(served.url, served.token("worker", "lark"))) as transport:
        shelf = RemoteShelf(transport)
        for data in (b"", random.Random(1).randbytes(PIECE_BYTES + 5), b"line\n" * 20_000):
            (tmp_path / "file").write_bytes(data)
            record = shelf.push(tmp_path / "file", About(file_name="run.log"))
            assert (record.actor.id, shelf.find(record.sha256[:10])) == ("lark", record)
            assert b"".join(shelf.read(record.sha256)) == data
        preview = shelf.preview(record.id)
        assert (preview["text"], preview["truncated"]) == (data[:65_536].decode(), True)


@pytest.mark.parametrize("size", [10, PIECE_BYTES + 10])
def test_damaged_bytes_never_arrive_as_whole_and_can_be_pushed_again(served, home, size):
    data = b"a" * size
    sha256 = push(served.http, data)["sha256"]
    (home.evidence / sha256[:2] / sha256).write_bytes(b"b" * size)
    with Transport(Endpoint(served.url, served.owner_token)) as transport:
        with pytest.raises(Unavailable, match=r"no longer match|without sending complete"):
            list(RemoteShelf(transport).read(sha256))
        push(served.http, data)
        assert b"".join(RemoteShelf(transport).read(sha256)) == data
