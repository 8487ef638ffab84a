import json
import tomllib

import pytest

THEIRS = {"mcpServers": {"docs": {"command": "docs", "env": {"NAME": "Zoë"}}}, "theme": "dark"}
CODEX = """# Mine
model = "big"  # for now

[mcp_servers.docs]
command = "docs"

[tui]
bell = true
"""


@pytest.mark.parametrize(
    ("agent", "name"), [("claude", ".mcp.json"), ("cursor", ".cursor/mcp.json")]
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_rest_of_a_json_file_is_kept(muster, tmp_path, agent, name, encoding):
    file = tmp_path / name
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps(THEIRS, indent=4, ensure_ascii=False), encoding=encoding)
    assert muster.json("setup", agent, "--as", "lark")["changed"]
    written = json.loads(file.read_bytes())
    entry = written["mcpServers"].pop("muster")
    assert written == THEIRS
    assert entry["args"] == ["mcp", "--as", "lark"]
    assert entry["env"] == {"MUSTER_HOME": str(tmp_path / "home")}
    assert not muster.json("setup", agent, "--as", "lark")["changed"]


def test_codex_keeps_its_comments_its_link_and_its_mode(muster, tmp_path, monkeypatch):
    real, link = tmp_path / "dotfile.toml", tmp_path / "config.toml"
    real.write_text(CODEX + "\n[mcp_servers.muster]\ncommand = 'old'\ntool_timeout_sec = 90\n")
    real.chmod(0o640)
    link.symlink_to(real)
    monkeypatch.setenv("CODEX_HOME", str(tmp_path))
    muster("setup", "codex", "--user")
    entry = tomllib.loads(real.read_text())["mcp_servers"]["muster"]
    assert (entry["args"], entry["tool_timeout_sec"]) == (["mcp"], 90)
    assert set(CODEX.splitlines()) <= set(real.read_text().splitlines())
    assert (link.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o640)


@pytest.mark.parametrize(
    "text",
    [
        "",
        CODEX,
        'mcp_servers = { docs = { command = "d" } }\n',
        'mcp_servers.docs.command = "d"\nx = 1\n',
    ],
    ids=["empty", "tables", "inline", "dotted"],
)
def test_every_way_of_writing_toml_gains_only_the_entry(muster, tmp_path, text):
    file = tmp_path / "config.toml"
    file.write_text(text)
    entry = muster.json("setup", "codex", "--file", file)["entry"]
    expected = tomllib.loads(text)
    expected.setdefault("mcp_servers", {})["muster"] = entry
    assert tomllib.loads(file.read_text()) == expected


@pytest.mark.parametrize(
    ("agent", "text"),
    [
        ("claude", '{"a": 1, // mine\n}'),
        ("claude", "[]"),
        ("cursor", '{"mcpServers": 3}'),
        ("codex", "a ="),
    ],
)
def test_a_file_that_cannot_be_read_is_left_alone(muster, tmp_path, agent, text):
    file = tmp_path / "settings"
    file.write_text(text)
    assert "add this yourself" in muster.refused("setup", agent, "--file", file)["message"]
    assert file.read_text() == text


@pytest.mark.parametrize(
    ("agent", "reference"),
    [
        ("claude", "${MUSTER_TOKEN}"),
        ("cursor", "${env:MUSTER_TOKEN}"),
        ("codex", '["MUSTER_TOKEN"]'),
    ],
)
def test_a_token_is_named_and_never_written(muster, tmp_path, monkeypatch, agent, reference):
    monkeypatch.setenv("MUSTER_URL", "https://muster.example")
    monkeypatch.setenv("MUSTER_TOKEN", "muster_secret")
    file = tmp_path / "settings"
    assert reference in muster("setup", agent, "--file", file, "--dry-run").out
    assert not file.exists()
    muster("setup", agent, "--file", file)
    assert reference in file.read_text()
    assert "muster_secret" not in file.read_text()
