"""Tables and state files."""
