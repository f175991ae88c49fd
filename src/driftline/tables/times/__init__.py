"""The time of each row: its style, its zone and its stamp."""
