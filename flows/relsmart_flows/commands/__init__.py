"""The subcommands, by group. Each imports what it needs when it runs, so that help appears at once."""
