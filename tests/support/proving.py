"""Shortcuts through the steps that prove an issue."""

from store.journal.commit import Request
from store.model.ids import sha256
from store.model.workflow import EVIDENCE_URL, Evidence


def reference(client):
    """A reference to a new evidence record. The rules never look at its bytes."""

    def record(tx):
        digest = sha256(tx.now.encode())
        evidence = Evidence(
            id=tx.new_id(),
            sha256=digest,
            size=1,
            content_type="text/plain",
            file_name="test.log",
            url=EVIDENCE_URL + digest,
            created_at=tx.now,
            actor=tx.actor,
        )
        tx.put(evidence)
        return {"recordId": evidence.id, "sha256": digest, "url": evidence.url, "type": "log"}

    return client.tracker.write(client.caller, Request("evidence_push"), record).result


def bundle(client, key, **more):
    return client.save_evidence_bundle(issueId=key, references=[reference(client)], gaps=[], **more)


def land(client, key):
    return client.post_issue_event(issueId=key, type="result", stage="landed")


def choose(owner, request_id, option, **more):
    return owner.input_answer(
        requestId=request_id, answer={"kind": "choice", "optionId": option}, **more
    )


def only_ask(owner):
    (ask,) = owner.input_list()["questions"]
    return ask
