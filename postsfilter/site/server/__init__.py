"""What stands between the ASGI server and Django: admission, threads, clients that stall, and processes."""
