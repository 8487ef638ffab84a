"""UUIDs and digests, without the imports that would slow every command's start."""

import os
import re
lazy import hashlib

UUID_PATTERN = "^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$"
_VARIANT = dict(zip("0123456789abcdef", "89ab" * 4, strict=True))


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def random_id() -> str:
    return _uuid(os.urandom(16).hex(), version="4")


def derived_id(*parts: str) -> str:
    """The same UUID for the same parts, in every store and pool."""
    return _uuid(sha256("\x1f".join(parts).encode()), version="8")


def is_uuid(text: str) -> bool:
    return len(text) == 36 and re.match(UUID_PATTERN, text) is not None


def _uuid(digits: str, version: str) -> str:
    return (
        f"{digits[:8]}-{digits[8:12]}-{version}{digits[13:16]}"
        f"-{_VARIANT[digits[16]]}{digits[17:20]}-{digits[20:32]}"
    )
