"""Running workflows on DBOS, which queues them and takes an interrupted one up again."""
