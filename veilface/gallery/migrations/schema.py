"""What migrations do to tables."""

import sqlalchemy as sql


def add_missing_columns(connection: sql.Connection, table: sql.Table) -> None:
    present = {column["name"] for column in sql.inspect(connection).get_columns(table.name)}
    for column in table.c:
        if column.name not in present:
            kind = column.type.compile(connection.dialect)
            connection.exec_driver_sql(f"ALTER TABLE {table.name} ADD COLUMN {column.name} {kind}")
