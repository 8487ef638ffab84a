"""Labels and their groups. Issues hold labels by name, so names are unique in a store."""

from typing import Literal

from msgspec import UNSET

from store.model.records import Issue, Label
from store.model.refusals import Refusal
from store.model.shape import Json, as_json
from store.tools import lookup
from store.tools.context import Tx
from store.tools.paging import Ordered, is_part_of
from store.tools.saving import Creates, Saves, same_names
from store.tools.tool import Name, Note, Opt, Ref, assign, one_line, require

_CARRIERS = "id IN (SELECT id FROM issue_labels WHERE value = ?)"


class ListIssueLabels(Ordered, kw_only=True):
    """List labels. An issue can carry only these; none is ever made by using it."""

    name: Opt[Name] = UNSET
    team: Opt[Ref] = UNSET
    include_archived: bool = False
    include_groups: bool = False

    def run(self, tx: Tx) -> Json:
        team = lookup.team(tx, self.team) if self.team else None
        found = [
            label
            for label in tx.find(Label)
            if is_part_of(self.name, label.name)
            if not team or label.team_id in (None, team.id)
            if self.include_archived or not label.archived_at
            if self.include_groups or not label.is_group
        ]
        return self.page_of_all("labels", found, self.newest, as_json)


class SaveIssueLabel(Saves, kw_only=True):
    """Create a label or a group, or with `id` change one. A new name reaches every issue."""

    stored_as = same_names("name", "description", "color", "teamId") | {"parent": "parentId"}

    name: Opt[Name] = UNSET
    description: Opt[Note | None] = UNSET
    color: Opt[Name] = UNSET
    team_id: Opt[Ref] = UNSET
    parent: Opt[Ref | None] = UNSET
    is_group: Opt[bool] = UNSET
    group_type: Opt[Literal["singleSelect", "multiSelect"]] = UNSET

    def existing(self, tx: Tx, reference: str) -> Label:
        return lookup.label(tx, reference)

    def create(self, tx: Tx) -> Label:
        require(self, "a new label", "name")
        label = Label(id=tx.new_id(self.new_id), name="")
        self.update(tx, label)
        return label

    def update(self, tx: Tx, record: Label) -> None:
        if self.name:
            rename(tx, record, one_line("name", self.name))
        if self.is_group and tx.first(Issue, _CARRIERS, record.name):
            raise Refusal(f"issues carry `{record.name}`, so it cannot become a group")
        assign(record, self, "description", "color", "is_group")
        if self.group_type:
            if not record.is_group:
                raise Refusal("`groupType` is for a group; give `isGroup` too")
            record.multi_select = self.group_type == "multiSelect"
        if self.team_id:
            record.team_id = lookup.team(tx, self.team_id).id
        if self.parent is not UNSET:
            group = lookup.label(tx, self.parent) if self.parent else None
            if group and (not group.is_group or record.is_group):
                raise Refusal(f"`parent` must be a group, and groups do not nest: `{group.name}`")
            record.parent_id = group.id if group else None
        if self.is_group and record.parent_id:
            raise Refusal(f"`{record.name}` is in a group, and groups do not nest; clear `parent`")
        if self.is_group is False and any(each.parent_id == record.id for each in tx.find(Label)):
            raise Refusal(f"`{record.name}` holds labels, so it stays a group; move them out first")
        tx.save(record)


class CreateIssueLabel(Creates, kw_only=True):
    """Create a label. It is save_issue_label without the editing."""

    name: Name
    description: Opt[Note] = UNSET
    color: Opt[Name] = UNSET
    team_id: Opt[Ref] = UNSET
    parent: Opt[Ref] = UNSET
    is_group: Opt[bool] = UNSET

    def run(self, tx: Tx) -> Json:
        arguments = {name: getattr(self, name) for name in self.__struct_fields__}
        return SaveIssueLabel(**arguments).run(tx)


def rename(tx: Tx, label: Label, name: str) -> None:
    if name == label.name:
        return
    if rival := tx.first(Label, "name = ? AND id <> ?", name.lower(), label.id):
        raise Refusal(f"the label `{rival.name}` exists; use it, or pick another name")
    for issue in tx.find(Issue, _CARRIERS, label.name):
        issue.labels = [name if each == label.name else each for each in issue.labels]
        tx.put(issue)
    label.name = name
