"""The Mailbox: what agents ask of the owner, with all that is needed to answer."""
