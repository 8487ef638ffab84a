"""Webhooks as Linear sends them."""

import hmac
import json
import time

SECRET = "lin_wh_fake"


def signed(hook, *, at=None, secret=SECRET):
    """The body, and its Linear-Signature."""
    body = json.dumps(hook | {"webhookTimestamp": int((at or time.time()) * 1000)}).encode()
    return body, hmac.new(secret.encode(), body, "sha256").hexdigest()


def post(http, hook, **options):
    body, signature = signed(hook, **options)
    return http.post("/v1/linear/webhook", content=body, headers={"Linear-Signature": signature})
