"""One module per command. Each imports its heavy parts on use, so that `--help` is quick."""
