"""Stores what hangs on an issue or a project: comments, documents, milestones, cycles, updates."""

from store.db.database import one_of
from store.model import records, workflow
from store.model.records import Comment, Issue
from store.model.shape import Json
from store.providers.imports import incoming, merging
from store.providers.imports.history import speaking_as
from store.providers.imports.writer import Skip, Writer
from store.tools import comments, lookup
from store.tools.context import Tx
from store.tools.projects import new_project


class Milestones(Writer[incoming.Milestone, records.Milestone]):
    required = ("name",)

    def stated(self, tx: Tx, each: incoming.Milestone) -> Json:
        stated = super().stated(tx, each)
        if not each.project and (chosen := self.references.chosen_project(tx)):
            stated["project_id"] = chosen
        return stated

    def new(self, tx: Tx, each: incoming.Milestone, fields: Json) -> records.Milestone:
        if "project_id" not in fields:
            if not each.spare_project:
                raise Skip("its project was not imported")
            fields["project_id"] = self._project_named(tx, each.spare_project).id
        return records.Milestone(**fields)

    def _project_named(self, tx: Tx, name: str) -> records.Project:
        project = tx.first(records.Project, "name = ?", name.lower())
        if project is None:
            project = new_project(tx, name, tx.new_id())
            project.team_ids = [lookup.default_team(tx).id]
            tx.save(project)
            self.report.count("project", "created")
        return project


class Cycles(Writer[incoming.Cycle, workflow.Cycle]):
    required = ("number", "starts_at", "ends_at")

    def new(self, tx: Tx, each: incoming.Cycle, fields: Json) -> workflow.Cycle:
        fields.setdefault("name", f"Cycle {each.number}")
        return workflow.Cycle(**fields)


class StatusUpdates(Writer[incoming.StatusUpdate, records.StatusUpdate]):
    required = ("project_id", "body")


class Documents(Writer[incoming.Document, records.Document]):
    required = ("title",)

    def new(self, tx: Tx, each: incoming.Document, fields: Json) -> records.Document:
        fields.setdefault("slug", fields["id"])
        return records.Document(**fields)


class Comments(Writer[incoming.Comment, Comment]):
    required = ("body",)

    def write(self, tx: Tx, chunk: list[incoming.Comment]) -> None:
        # The audit log names every record that was ever written, so no deleted one comes back.
        where = one_of("id", [self.id_of(tx, each.ref) for each in chunk])
        found = tx.db.execute(f"SELECT id FROM audit_entities WHERE {where.text}", where.params)
        self._once_here = {comment_id for (comment_id,) in found}
        tx.find_many(Issue, [self.references.id_of(tx, Issue, c.issue) for c in chunk if c.issue])
        super().write(tx, [each for each in chunk if not each.removed_at])
        for each in chunk:
            if each.removed_at:
                self._remove(tx, each)

    def new(self, tx: Tx, each: incoming.Comment, fields: Json) -> Comment:
        comment = Comment(**fields)
        if comment.id in self._once_here:
            raise Skip("deleted since it was imported")
        if not comment.target_id:
            raise Skip("what it comments on was not imported")
        return comment

    def insert(self, tx: Tx, new: list[tuple[incoming.Comment, Comment]]) -> None:
        super().insert(tx, new)
        if self.source.narrates == "everything":
            for each, comment in new:
                if issue := tx.get(Issue, comment.issue_id):
                    with speaking_as(tx, self.references, each.author or each.changed_by):
                        tx.emit(
                            issue,
                            "comment",
                            comment_id=comment.id,
                            body=comments.excerpt(comment.body),
                        )

    def revised(self, tx: Tx, each: incoming.Comment, before: Comment, record: Comment) -> None:
        if before.body != record.body and self.source.narrates != "nothing":
            with speaking_as(tx, self.references, each.changed_by or each.author or None):
                comments.keep_replaced_text(tx, before, "edited")

    def _remove(self, tx: Tx, each: incoming.Comment) -> None:
        comment = tx.get(Comment, self.id_of(tx, each.ref))
        if comment is None:
            self.report.note(each.ref, "deleted at the source", "comment")
        elif self.source.mirrors or merging.was_imported_as(comment, "body", comment.body):
            with speaking_as(tx, self.references, each.changed_by):
                comments.remove(tx, comment)
            self.report.count("comment", "updated")
        else:
            self.report.note(each.ref, "deleted at the source, but edited here", "comment")
