"""How much one call may bring. Past these, it is refused before any work is done."""

REQUEST_BYTES = 8 * 1024 * 1024
TITLE_CHARS = 1_000
NAME_CHARS = 256
TEXT_CHARS = 1_000_000
LIST_ITEMS = 250
NESTING = 64
TRANSACTION_OPERATIONS = 50
LEASE_MINUTES = 24 * 60
WAIT_MS = 20_000
SAFE_INTEGER = 2**53 - 1
