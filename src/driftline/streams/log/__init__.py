"""A series' recent rows and labels, kept so that they can be played again."""
