import json

import pytest

from store.providers.imports.files import import_file


@pytest.fixture
def bring(lead, tmp_path):
    """Import a file that holds this text, these bytes or this JSON."""

    def bring(content, **options):
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        path = tmp_path / "export"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return import_file(lead.tracker, lead.caller, path, **options)

    return bring


@pytest.fixture
def show(lead):
    return lambda key: lead.get_issue(id=key, includeRelations=True)
