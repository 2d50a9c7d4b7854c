"""`duckdb_query.py LOG VERDICTS`: runs checks.sql in DuckDB, and prints what the query alone took."""

import json
import sys
import time
from pathlib import Path

import duckdb


def main(log: str, verdicts: str) -> None:
    sql = Path(__file__).with_name("checks.sql").read_text(encoding="utf-8")
    connection = duckdb.connect(config={"preserve_insertion_order": False})
    connection.execute("SET enable_progress_bar = false")
    connection.execute("SET VARIABLE log = ?", [log])
    connection.execute("SET VARIABLE verdicts = ?", [verdicts])
    wall, cpu = time.perf_counter(), time.process_time()
    connection.execute(sql)
    print(json.dumps({"wall": time.perf_counter() - wall, "cpu": time.process_time() - cpu}))


if __name__ == "__main__":
    main(*sys.argv[1:])
