"""Insert calls through the driver. At millions of rows, SQLAlchemy would take most of the time."""

import io
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.csv
from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from monitor.program.tables.submissions import StoredCall

BulkColumns = Mapping[str, np.ndarray | Sequence[object]]


def insert_calls(connection: Connection, columns: BulkColumns) -> None:
    """`columns` holds equally many values for each column, by name. None and NaN are stored as NULL."""
    target = f"{StoredCall.__tablename__} ({', '.join(columns)})"
    driver_error = connection.dialect.loaded_dbapi.Error
    try:
        if connection.dialect.name == "sqlite":
            _insert_rows(connection, target, columns)
        else:
            _copy_csv(connection, target, columns)
    except driver_error as error:
        # The site and the workers know a lost or full database by SQLAlchemy's exceptions.
        raise DBAPIError.instance(f"INSERT INTO {target}", None, error, driver_error) from error


def _insert_rows(connection: Connection, target: str, columns: BulkColumns) -> None:
    # The driver takes only Python's own numbers. SQLite itself turns NaN into NULL.
    plain = [values.tolist() if isinstance(values, np.ndarray) else values for values in columns.values()]
    places = ", ".join("?" * len(columns))
    cursor = connection.connection.cursor()
    cursor.executemany(f"INSERT INTO {target} VALUES ({places})", zip(*plain, strict=True))  # type: ignore[arg-type]
    cursor.close()


def _copy_csv(connection: Connection, target: str, columns: BulkColumns) -> None:
    table = pa.table({name: pa.array(values, from_pandas=True) for name, values in columns.items()})
    text = io.BytesIO()
    pyarrow.csv.write_csv(table, text)
    cursor = connection.connection.cursor()
    with cursor.copy(f"COPY {target} FROM STDIN (FORMAT csv, HEADER)") as copy:
        copy.write(text.getbuffer())
    cursor.close()
