"""`python -m benchmarks [WORKLOAD ...]`: Tidings through its HTTP API, beside plain Django and Celery."""

import argparse
import importlib
import os
import pkgutil
import platform
from pathlib import Path

from benchmarks.report import WORKLOADS


def main() -> None:
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        if not module.ispkg and module.name != "__main__":
            importlib.import_module(f"benchmarks.{module.name}")
    listing = "\n".join(
        f"  {name:<25}{(run.__doc__ or '').splitlines()[0]}" for name, run in WORKLOADS.items()
    )
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description=__doc__,
        epilog=f"workloads:\n{listing}",
        formatter_class=argparse.RawTextHelpFormatter,
    )
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help="default: all")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies each workload's size")
    options = parser.parse_args()
    if unknown := set(options.workloads) - WORKLOADS.keys():
        parser.error(f"no such workload: {', '.join(sorted(unknown))}")
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    for name in options.workloads or WORKLOADS:
        print(f"\n{name}", flush=True)
        for figure in WORKLOADS[name](options.scale):
            print(f"  {figure}", flush=True)


if __name__ == "__main__":
    main()
