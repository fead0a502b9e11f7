"""Checks the promise about loss and duplicates on real processes under faults. See docs/promise.md."""
