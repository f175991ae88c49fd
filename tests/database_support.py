"""A database of a test's own: a SQLite file, or a schema in the server of .ci/with-postgres."""

import pandas as pd
import sqlalchemy as sql

EVERYTHING = 'SELECT * FROM readings ORDER BY "when"'


class Plant:
    def __init__(self, url):
        self.url, self.engine = url, sql.create_engine(url)
        self.is_sqlite = self.engine.name == "sqlite"

    def put(self, frame, name="readings"):
        if not self.is_sqlite and "when" in frame:
            frame = frame.assign(when=pd.to_datetime(frame["when"]))
        frame.to_sql(name, self.engine, index=False, if_exists="replace")

    def run(self, statement):
        with self.engine.begin() as connection:
            result = connection.exec_driver_sql(
                statement, execution_options={"no_parameters": True}
            )
            return [tuple(row) for row in result] if result.returns_rows else None

    def rows(self, name="predictions", order='"row"'):
        quoted = name.replace('"', '""')
        return self.run(f'SELECT * FROM "{quoted}" ORDER BY {order}')

    def count(self, name="predictions"):
        return self.run(f"SELECT count(*) FROM {name}")[0][0] if name in self.tables() else 0

    def tables(self):
        return set(sql.inspect(self.engine).get_table_names())

    def types(self, name="predictions"):
        return {each["name"]: each["type"] for each in sql.inspect(self.engine).get_columns(name)}

    def source(self, query=EVERYTHING):
        return self.url, "--query", query

    def sink(self, name="predictions"):
        return "--out", self.url, "--out-table", name
