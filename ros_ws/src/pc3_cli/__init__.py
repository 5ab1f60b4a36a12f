"""The `pc3` command, one module per subcommand."""
