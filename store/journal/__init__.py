"""The commit: receipt, audit entry, sync deltas and hash chains."""
