"""Run the jobs that have no stored result. The stored ones used pinned arithmetic:

python -m tests.book.exact python -m benchmarks.proposals DATA_DIRECTORY
"""

import argparse
from pathlib import Path

from .studies import STUDIES


def main() -> None:
    """Resume every part of the study. To rerun a part, delete its file of results."""
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.proposals", description=__doc__
    )
    parser.add_argument("data_directory", type=Path, help="holds the public tables")
    data_directory = parser.parse_args().data_directory
    for study in STUDIES:
        study.run_jobs(study.find_pending_jobs(), data_directory)


if __name__ == "__main__":
    main()
