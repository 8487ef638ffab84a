from app.outbox_words import set_by


def test_an_outsider_who_made_the_other_change_is_marked():
    outsider = {"type": "external", "id": "form", "name": "Owner"}
    assert set_by({"setBy": outsider}, "by ") == "by Owner (untrusted)"
    assert set_by({"setBy": {"type": "agent", "id": "lark"}}, "by ") == "by lark"
    assert set_by({"setBy": None}, "by ") == ""
