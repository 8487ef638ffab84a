"""Runs the built-in tools on behalf of another backend, on a copy of its records.

The copy is brought up to date, the very same rule runs on it, and what the rule changed is sent to
the backend. So arguments, patches, filters, order, pages and results exist once, in `store.tools`.
"""
