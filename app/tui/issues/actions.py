"""This package's part of the table of actions."""

from app.tui.actions import Action, Actions

EDITING = Actions(
    "issue",
    "Editing the selected or marked issues",
    Action("new", "n", "New issue", footer="new"),
    Action("status", "s", "Set the status", footer="status"),
    Action("priority", "p", "Set the priority", footer="priority"),
    Action("comment", "c", "Comment", footer="comment"),
    Action("edit", "e", "Edit the title and description", footer="edit"),
    Action("labels", "L", "Add or remove labels", footer="labels"),
    Action("assign", "a", "Assign", footer="assign"),
    Action("project", "m", "Move to a project"),
    Action("complete", "x", "Complete: you have checked it"),
    Action("reply", "R", "Reply to a comment"),
    Action("new_child", "N", "New sub-issue"),
    Action("blockers", "b", "Set what blocks it"),
    Action("parent", "^", "Set the parent"),
    Action("due", "D", "Set the due date"),
    Action("estimate", "#", "Set the estimate"),
    Action("history", "H", "Read or restore earlier text"),
    Action("related", "o", "Go to a related issue"),
    Action("copy_key", "y", "Copy the key"),
)

BROWSING = Actions(
    "issues",
    "The list of issues",
    Action("filter", "/", "Filter", footer="filter"),
    Action("reset", "escape", "Clear the filter", footer="clear"),
    Action("switch_project", "w", "Switch project"),
    Action("views", "v", "Open a saved view"),
    Action("save_view", "W", "Save this view"),
    Action("delete_view", "", "Delete a saved view"),
    Action("group", "z", "Group by…"),
    Action("sort", "S", "Sort by…"),
    Action("board", "B", "Switch between list and board"),
)

FILTERING = Actions(
    "filter",
    "In the filter",
    Action("keep", "enter", "Keep the filter, and go to the list", footer="keep"),
    Action("complete", "tab", "Complete the word", footer="complete"),
    Action("revert", "escape ctrl+c", "Put the filter back as it was", footer="cancel"),
    Action("down", "down ctrl+n", "Next issue"),
    Action("up", "up ctrl+p", "Previous issue"),
    in_palette=False,
)

BOARD = Actions(
    "board",
    "On the board",
    Action("left", "h left", "The column to the left"),
    Action("right", "l right", "The column to the right"),
    Action("move_left", "< shift+left", "Move to the previous status", footer="move back"),
    Action("move_right", "> shift+right", "Move to the next status", footer="move on"),
)
