"""`WS /v1/me/stream`. It runs on the event loop, and reads the database on two threads of its own."""
