import sqlite3


def scratch_database() -> sqlite3.Connection:
    """A private file that SQLite unlinks as it opens it, so not even a killed import leaves it behind."""
    database = sqlite3.connect("")
    database.execute("PRAGMA page_size = 16384")
    database.execute("PRAGMA journal_mode = OFF")
    database.execute("PRAGMA cache_size = -32000")
    return database
