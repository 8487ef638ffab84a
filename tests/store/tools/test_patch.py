import pytest

from tests.support.calling import refused

TEXT = "one two three two"


@pytest.mark.parametrize(
    ("operation", "expected"),
    [
        ({"op": "replace", "old_string": "one ", "new_string": ""}, "two three two"),
        (
            {"op": "replace", "old_string": "two", "new_string": "2", "replace_all": True},
            "one 2 three 2",
        ),
        ({"op": "insert_before", "anchor": "three", "text": ">"}, "one two >three two"),
        ({"op": "insert_after", "anchor": "three", "text": "<"}, "one two three< two"),
        ({"op": "prepend", "text": "0"}, "0one two three two"),
        ({"op": "append", "text": "!"}, "one two three two!"),
        ({"op": "replace_range", "from": "three", "to": "two", "new_string": "-"}, "one two -two"),
    ],
)
def test_each_operation(lark, operation, expected):
    key = lark.new(description=TEXT)

    assert lark.save_issue(id=key, patch=[operation])["description"] == expected


@pytest.mark.parametrize(
    ("operation", "message"),
    [
        ({"op": "replace", "old_string": "two", "new_string": ""}, "more than once"),
        ({"op": "replace", "old_string": "aa", "new_string": ""}, "more than once"),
        (
            {"op": "replace", "old_string": "six", "new_string": "", "replace_all": True},
            "does not match",
        ),
        (
            {"op": "replace_range", "from": "one", "to": "two", "new_string": ""},
            "`to` 'two' matches",
        ),
        (
            {"op": "replace_range", "from": "three", "to": "one", "new_string": ""},
            "`to` 'one' does",
        ),
        (
            {"op": "replace", "old_string": " ", "new_string": "x" * 400_000, "replace_all": True},
            "limit",
        ),
    ],
)
def test_one_failing_operation_undoes_the_rest(lark, operation, message):
    key = lark.new(description=TEXT)

    with refused(match=f"patch operation 2: .*{message}"):
        lark.save_issue(
            id=key, title="Changed", patch=[{"op": "append", "text": " aaa"}, operation]
        )

    issue = lark.get_issue(id=key)
    assert (issue["title"], issue["description"]) == ("An issue", TEXT)


def test_the_end_of_a_long_description_survives_a_patch(lark):
    text = "START " + "x" * 20_000 + " END"
    key = lark.new(description=text)

    lark.save_issue(id=key, patch=[{"op": "replace", "old_string": "START", "new_string": "GO"}])

    assert lark.get_issue(id=key)["description"] == "GO" + text.removeprefix("START")


def test_a_patch_is_for_updates_and_never_beside_the_whole_text(lark):
    patch = [{"op": "append", "text": "x"}]
    with refused(match="without `id`"):
        lark.new(patch=patch)
    with refused(match="not both"):
        lark.save_issue(id=lark.new(), description="y", patch=patch)
