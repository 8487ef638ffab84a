from pathlib import Path

import platformdirs
import pytest

from store.home import Home


@pytest.mark.parametrize("data_home", [None, "", "/srv/data", "/srv/data/", "relative", " /srv "])
def test_the_usual_home_is_where_the_platform_keeps_data(monkeypatch, tmp_path, data_home):
    monkeypatch.delenv("MUSTER_HOME")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)
    if data_home is not None:
        monkeypatch.setenv("XDG_DATA_HOME", data_home)
    usual = Path(platformdirs.user_data_dir("muster", appauthor=False))
    assert Home.from_environment().folder == usual
