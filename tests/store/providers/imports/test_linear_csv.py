import csv
import io

import pytest

from tests.support.calling import keys, refused
from tests.support.importing import noted, related, totals

ROWS = [
    {
        "ID": "ENG-2",
        "Team": "Engineering",
        "Title": "'=SUM is broken",
        "Description": '\'- one, "two"\n\n- café',
        "Status": "Awaiting sign-off",
        "Estimate": "2.5",
        "Priority": "Urgent",
        "Project": "Checkout",
        "Project Milestone": "Beta",
        "Assignee": "ada@example.com",
        "Labels": "ui, api",
        "Cycle Number": "3",
        "Cycle Start": "Mon Mar 03 2025 05:00:00 GMT+0000 (GMT)",
        "Cycle End": "Mon Mar 17 2025 05:00:00 GMT+0000 (GMT)",
        "Created": "Tue Mar 04 2025 10:30:00 GMT+0200 (Eastern European Time)",
        "Started": "2025-03-05T08:00:00.000Z",
        "Due Date": "Fri Mar 14 2025 00:00:00 GMT+1300 (NZDT)",
        "Parent issue": "ENG-1",
        "Blocked by": "ENG-1, OPS-7",
    },
    {
        "ID": "ENG-1",
        "Team": "Engineering",
        "Title": "'Tis done",
        "Status": "Live",
        "Priority": "No priority",
        "Labels": "api",
        "Completed": "2025-03-06T08:00:00Z",
        "Archived": "2025-04-06T08:00:00Z",
    },
]


def sheet(rows=ROWS, **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, {name: None for row in rows for name in row}, **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def test_a_row_keeps_what_linear_knew(bring, show, lead):
    result = bring(sheet())
    assert (result["format"], totals(result)) == ("linear", (2, 0, 0, 0))

    child, parent = show("ENG-2"), show("ENG-1")
    assert (child["title"], parent["title"]) == ("=SUM is broken", "'Tis done")
    assert child["description"] == '- one, "two"\n\n- café'
    assert (child["state"], child["statusType"]) == ("Awaiting sign-off", "started")
    assert (parent["state"], parent["statusType"]) == ("Live", "completed")
    assert (child["priority"], parent["priority"], child["estimate"]) == (1, 0, 2.5)
    assert (child["createdAt"], child["dueDate"]) == ("2025-03-04T08:30:00.000Z", "2025-03-14")
    assert (child["team"], child["project"]) == ("Engineering", "Checkout")
    assert (child["projectMilestone"]["name"], child["assignee"]) == ("Beta", "ada@example.com")
    assert child["parent"]["id"] == parent["id"]
    assert related(child, "blockedBy") == ["ENG-1", "OPS-7"]
    assert parent["archivedAt"] == "2025-04-06T08:00:00.000Z"
    assert result["records"]["cycle"]["created"] == 1
    assert sorted(label["name"] for label in lead.list_issue_labels()["labels"]) == ["api", "ui"]


def reheaded(change):
    header, rest = sheet().split("\r\n", 1)
    return f"{change(header)}\r\n{rest}"


SAVED = {
    "semicolons": "sep=;\n" + sheet([ROWS[0] | {"Estimate": "2,5"}, ROWS[1]], delimiter=";"),
    "tabs in UTF-16": sheet(delimiter="\t").encode("utf-16"),
    "a byte-order mark": sheet(quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "a title and empty rows": f"Our issues, March\n\n{sheet()}\n,,,\n",
    "other headings": reheaded(lambda header: header.upper().replace(" ", "_")),
    "a heading too many": reheaded(lambda header: header + ",Roadmaps"),
    "two exports joined": sheet()[: sheet().index("ENG-1,Eng")]
    + sheet()[: sheet().index("ENG-2")]
    + sheet()[sheet().index("ENG-1,Eng") :],
    "retyped": sheet(
        [
            ROWS[0] | {"Status": "awaiting\xa0SIGN-OFF ", "Priority": "1", "Labels": "API,UI"},
            ROWS[1],
        ]
    ),
    "fewer columns": sheet([{"Title": row["Title"], "ID": row["ID"]} for row in ROWS]),
}


@pytest.mark.parametrize("how", SAVED)
def test_it_reads_the_same_however_the_file_was_saved(bring, how):
    bring(sheet())
    assert totals(bring(SAVED[how])) == (0, 0, 2, 0)


@pytest.mark.parametrize(
    "written",
    [
        "2025-03-14 09:30",
        "3/14/2025 9:30 AM",
        "14/03/25 09:30",
        "14.03.2025 09:30:00",
        "March 14, 2025 11:30 GMT+2",
        "14 Mar 2025 01:30 PST",
        "45730.395833333",
        "1741944600000",
    ],
)
def test_dates_as_spreadsheets_write_them(bring, show, written):
    bring(sheet([{"ID": "ENG-1", "Title": "When", "Created": written}]))
    assert show("ENG-1")["createdAt"] == "2025-03-14T09:30:00.000Z"


def test_an_issue_is_known_again_without_its_seconds(bring, show):
    bring(sheet([{"ID": "ENG-1", "Title": "Old", "Created": "2025-03-14T09:30:45.120Z"}]))
    row = {"ID": "ENG-1", "Title": "New", "Created": "3/14/2025 9:30", "Status": "Ｄｏｎｅ."}
    assert totals(bring(sheet([row]))) == (0, 1, 0, 0)
    assert (show("ENG-1")["title"], show("ENG-1")["state"]) == ("New", "Done")


def test_day_and_month_are_never_guessed(bring, show):
    row = {"ID": "ENG-1", "Title": "When", "Due Date": "01/02/2025"}
    with refused(match=r"`01/02/2025` \(line 2\).*--dates dmy"):
        bring(sheet([row]))
    bring(sheet([row]), dates="mdy")
    assert show("ENG-1")["dueDate"] == "2025-01-02"
    bring(sheet([row, row | {"ID": "ENG-2", "Due Date": "25/02/2025"}]))
    assert show("ENG-1")["dueDate"] == "2025-02-01"


def dated(*due_dates):
    rows = enumerate(due_dates, 1)
    return sheet([{"ID": f"ENG-{n}", "Title": "Two\nlines", "Due Date": due} for n, due in rows])


def test_a_doubtful_date_late_in_the_file_imports_nothing(bring, lead):
    with refused(match=r"`01/02/2025` \(line 242\)"):
        bring(dated(*["2025-03-04"] * 120, "01/02/2025", "2025-03-04"))
    assert keys(lead.list_issues()) == []


def test_a_late_date_is_settled_by_a_later_one_and_each_row_is_read_once(bring, show):
    result = bring(dated(*["2025-03-04"] * 120, "01/02/2025", "2025-03-05", "25/02/2025"))
    assert (totals(result), result["notes"]) == ((123, 0, 0, 0), [])
    due = [show(f"ENG-{n}")["dueDate"] for n in (120, 121, 122, 123)]
    assert due == ["2025-03-04", "2025-02-01", "2025-03-05", "2025-02-25"]


@pytest.mark.parametrize("before", ["Sat, ", "Saturday ", "10:30 ", "9:30:00 AM "])
def test_a_weekday_or_a_time_in_front_hides_no_doubt(bring, show, before):
    with refused(match="--dates dmy"):
        bring(dated(f"{before}01/02/2025"))
    bring(dated(f"{before}01/02/2025", f"{before}22/02/2025"))
    assert show("ENG-1")["dueDate"] == "2025-02-01"


def test_the_rows_that_an_open_quote_swallows_are_named(bring):
    result = bring('ID,Title\nENG-1,Fine\nENG-2,"Open\nENG-3,Lost\nENG-4,Lost\n')
    assert noted(result, "all up to line 5 was left out") == ["line 3"]


def test_odd_rows_and_cells_stop_nothing(bring):
    result = bring(
        "ID,Title,Estimate,Due Date,Mood\n"
        "ENG-1,Fine,lots,March,happy\n"
        'ENG-2,"A "stray" quote",,,\n'
        "ENG-3,Commas, not, quoted, at, all\n"
        "Total,,3,,\n"
        "ENG-4,Short\n"
    )
    assert totals(result) == (2, 0, 0, 3)
    assert noted(result, "quotes") == ["line 3"]
    assert noted(result, "more cells") == ["line 4"]
    assert noted(result, "estimate") == ["ENG-1: lots"]
    assert noted(result, "date") == ["ENG-1: March"]
    assert noted(result, "column") == ["Mood"]


def test_a_status_never_takes_the_category_of_a_namesake(bring, show):
    bring(
        sheet([{"ID": "ENG-1", "Title": "Out", "Status": "Delivered", "Completed": "2025-03-06"}])
    )
    assert show("ENG-1")["statusType"] == "completed"


def test_a_status_may_close_the_issues_of_one_team_and_not_of_another(bring, show):
    text = (
        "ID,Title,Status,Started,Completed\n"
        "ENG-1,Waiting,Merged,2025-03-05,\n"
        "OPS-1,Over,Merged,2025-03-05,2025-03-06\n"
        "WEB-1,Over,Merged,,2025-03-06\n"
    )
    assert totals(bring(text)) == (3, 0, 0, 0)
    categories = [show(key)["statusType"] for key in ("ENG-1", "OPS-1", "WEB-1")]
    assert categories == ["started", "completed", "completed"]
    assert totals(bring(text)) == (0, 0, 3, 0)


def test_the_chosen_project_takes_only_issues_without_one(bring, show, lead):
    slug = lead.save_project(name="Inbox")["slug"]
    bring(sheet(), project=slug)
    assert totals(bring(sheet())) == (0, 0, 2, 0)
    assert (show("ENG-1")["project"], show("ENG-2")["project"]) == ("Inbox", "Checkout")


def test_another_encoding_is_refused_with_the_fix(bring):
    with refused(match="save it as CSV UTF-8"):
        bring(sheet().encode("cp1252"))
