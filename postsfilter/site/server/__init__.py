"""What stands between the ASGI server and Django: admission, threads, and clients that stall or leave."""
