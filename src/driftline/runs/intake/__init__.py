"""From a table's blocks to rows that are known as new, seen or refused."""
