"""The saved form: its container, its lock and its migrations."""
