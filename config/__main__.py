"""`python -m config` is `tidings`, for callers that cannot count on PATH."""

from config.cli import main

main()
