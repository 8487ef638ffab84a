"""Documents: long text that belongs to a project, an issue or a team."""

import re

from msgspec import UNSET

from store.db.database import Sql
from store.model.records import Comment, Document, Issue, Project, Team, User
from store.model.refusals import Refusal
from store.model.shape import Json, as_json
from store.tools import lookup, views
from store.tools.comments import comment_view
from store.tools.context import Tx
from store.tools.issue_views import name_of
from store.tools.paging import Dated
from store.tools.patch import Patch, revised
from store.tools.saving import Saves, same_names
from store.tools.tool import (
    Name,
    Opt,
    Query,
    Ref,
    Refs,
    Text,
    Title,
    Tool,
    assign,
    one_line,
    require,
)

FIELDS = {
    *Document.__struct_encode_fields__,
    *("url", "creator", "updatedBy", "project", "initiative", "team", "issue"),
}


class GetDocument(Tool, kw_only=True):
    """Read a document and its comments, by UUID or slug."""

    id: Ref

    def run(self, tx: Tx) -> Json:
        document = lookup.document(tx, self.id)
        oldest = "target_id = ? ORDER BY created_at, id LIMIT ?"
        comments = tx.find(Comment, oldest, document.id, views.MOST_LISTED)
        view = _view(tx, document) | {"comments": [comment_view(tx, each) for each in comments]}
        total = tx.db.value("SELECT count(*) FROM comments WHERE target_id = ?", (document.id,))
        views.cut(view, "comments", "list_comments with `documentId` pages through all", total)
        return view


class ListDocuments(Dated, kw_only=True):
    """List documents, newest first."""

    query: Opt[Query] = UNSET
    project: Opt[Ref] = UNSET
    project_id: Opt[Ref] = UNSET
    issue_id: Opt[Ref] = UNSET
    team_id: Opt[Ref] = UNSET
    creator_id: Opt[Ref] = UNSET
    fields: Opt[Refs] = UNSET

    def run(self, tx: Tx) -> Json:
        tests = self.date_tests(tx)
        for column, find, reference in (
            ("home", lookup.project, self.project),
            ("home", lookup.project, self.project_id),
            ("issue_id", lookup.issue, self.issue_id),
            ("team_id", lookup.team, self.team_id),
            ("creator_id", lookup.user, self.creator_id),
        ):
            if reference:
                tests.append(Sql(f"{column} = ?", (find(tx, reference).id,)))
        if self.query:
            tests.append(tx.db.containing("data", ("title", "content"), self.query))

        def view(document: Document) -> Json:
            shown = _view(tx, document)
            return views.only(shown, self.fields, FIELDS, "id") if self.fields else shown

        return self.page_newest_first(tx, "documents", Document, tests, self.time, view)


class SaveDocument(Saves, kw_only=True):
    """Create a document in one `project`, `issue` or `team`, or with `id` change or move one."""

    stored_as = same_names("title", "content", "icon", "color")

    title: Opt[Title] = UNSET
    content: Opt[Text] = UNSET
    patch: Opt[Patch] = UNSET
    project: Opt[Ref] = UNSET
    issue: Opt[Ref] = UNSET
    team: Opt[Ref] = UNSET
    icon: Opt[Name] = UNSET
    color: Opt[Name] = UNSET

    def existing(self, tx: Tx, reference: str) -> Document:
        return lookup.document(tx, reference)

    def view(self, tx: Tx, record: Document) -> Json:
        return _view(tx, record)

    def create(self, tx: Tx) -> Document:
        require(self, "a new document", "title")
        document_id = tx.new_id(self.new_id)
        words = re.findall(r"\w+", str(self.title).lower())[:8]
        slug = "-".join([*words, document_id[-12:]])
        document = Document(id=document_id, title="", slug=slug, creator_id=tx.me().id)
        self.update(tx, document)
        return document

    def update(self, tx: Tx, record: Document) -> None:
        places = self.given().keys() & {"project", "issue", "team"}
        if len(places) > 1 or not (places or self.id):
            raise Refusal("a document belongs to exactly one `project`, `issue` or `team`")
        if places:
            record.project_id = lookup.project(tx, self.project).id if self.project else None
            record.issue_id = lookup.issue(tx, self.issue).id if self.issue else None
            record.team_id = lookup.team(tx, self.team).id if self.team else None
        if self.title:
            record.title = one_line("title", self.title)
        record.content = revised(record.content, self.content, self.patch)
        assign(record, self, "icon", "color")
        tx.save(record)


def _view(tx: Tx, document: Document) -> Json:
    issue = tx.get(Issue, document.issue_id)
    return as_json(document) | {
        "url": views.url(document),
        "creator": views.user(tx.get(User, document.creator_id)),
        "updatedBy": document.updated_by_actor and document.updated_by_actor.label,
        "project": name_of(tx, Project, document.project_id),
        "team": name_of(tx, Team, document.team_id),
        "issue": issue and issue.identifier,
    }
