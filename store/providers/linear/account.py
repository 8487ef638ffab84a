"""The connected account, and its secrets. Those live in the environment or the system keyring."""

import os

lazy import keyring
lazy import keyring.errors

from store.db import settings
from store.db.database import Database
from store.model.ids import sha256
from store.model.refusals import Refusal
from store.model.shape import Shape
from store.providers.linear.errors import NotConnected

SETTING = "linear_account"
IDENTIFIED = "linear_identified"
KEY_VARIABLE = "LINEAR_API_KEY"
KEYRING_SERVICE = "muster-linear"


class Account(Shape, kw_only=True):
    user_id: str
    name: str
    display_name: str
    email: str
    url: str
    """Its profile, which is how Linear writes a mention of it."""
    is_app: bool
    workspace_id: str
    workspace: str
    key: str
    """The fingerprint of the key that it was looked up with."""
    in_keyring: bool = False


def connected(db: Database) -> Account | None:
    """The account that the owner connected. A key in the environment alone connects nothing."""
    return settings.read(db, SETTING, Account | None, None)


def last_identified(db: Database) -> Account | None:
    return settings.read(db, IDENTIFIED, Account | None, None)


def key_for(account: Account | None) -> str:
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not key and account and account.in_keyring:
        key = _from_keyring(account)
    if not key:
        raise NotConnected(f"no Linear key; run `muster linear connect`, or set {KEY_VARIABLE}")
    return key


def has_key(db: Database) -> bool:
    """Without opening the keyring, which may ask the user."""
    account = connected(db)
    return bool(os.environ.get(KEY_VARIABLE, "").strip() or (account and account.in_keyring))


def fingerprint(key: str) -> str:
    return sha256(key.encode(errors="replace"))[:16]


def remember(db: Database, account: Account, key: str) -> None:
    if account.in_keyring:
        try:
            keyring.set_password(KEYRING_SERVICE, account.user_id, key)
        except keyring.errors.KeyringError:
            raise Refusal(
                f"this machine has no keyring to keep the key in; set {KEY_VARIABLE} and run "
                "`muster linear connect` again"
            ) from None
    with db.writing():
        settings.write(db, SETTING, account)


def forget(db: Database) -> Account | None:
    with db.writing():
        account = connected(db)
        settings.write(db, SETTING, None)
    if account and account.in_keyring and _from_keyring(account):
        keyring.delete_password(KEYRING_SERVICE, account.user_id)
    return account


def _from_keyring(account: Account) -> str:
    try:
        return keyring.get_password(KEYRING_SERVICE, account.user_id) or ""
    except keyring.errors.KeyringError:
        return ""
