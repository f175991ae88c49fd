"""Rows from and to databases, through SQLAlchemy. See docs/databases.md."""
