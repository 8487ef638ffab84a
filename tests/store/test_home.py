import sys

import pytest

from store.home import Home


@pytest.mark.skipif(sys.platform != "linux", reason="other systems keep data elsewhere")
def test_the_usual_home_is_where_the_platform_keeps_data(monkeypatch, tmp_path):
    monkeypatch.delenv("MUSTER_HOME")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))

    assert Home.from_environment().store == tmp_path / "muster" / "store.db"
