"""The interpreter's settings in a long-running process."""

import gc


def tune_for_batches() -> None:
    """Call it once everything is imported."""
    # A batch makes many objects and no cycles; by default they would be searched for some at every 700th.
    gc.freeze()
    gc.set_threshold(100_000)
