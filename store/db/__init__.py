"""Rows in a database: tables, queries, migrations and dialects."""
