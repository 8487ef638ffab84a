"""The `graphql` tool's arguments. Listing the tools must not load a parser or a client."""

from typing import Annotated, Any

from msgspec import UNSET, Meta

from store.journal.host import Host, HostTool
from store.model.shape import Json
from store.tools.tool import WRITERS, Name, Opt, Refs
lazy from store.providers.linear.connected import raw


class Graphql(HostTool, kw_only=True):
    """Call connected Linear's API. To delete or archive, list the same ids in `confirm`."""

    roles = WRITERS

    query: Annotated[str, Meta(min_length=1, max_length=100_000)]
    variables: Opt[Json] = UNSET
    operation_name: Opt[Name] = UNSET
    confirm: Opt[Refs] = UNSET

    def perform(self, host: Host) -> Any:
        return raw.send(
            host, self.query, self.variables or {}, self.operation_name or None, self.confirm or []
        )
