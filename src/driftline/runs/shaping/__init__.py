"""From a table as people have it to one with a row for each time, oldest first."""
