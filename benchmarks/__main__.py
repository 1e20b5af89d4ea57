"""Run the jobs that have no stored result, and rewrite the benchmarks page."""

import argparse
from pathlib import Path

from .machine import record_machine
from .studies import STUDIES


def parse_arguments() -> argparse.Namespace:
    """Parse the command line."""
    names = [study.name for study in STUDIES]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("data_directory", type=Path, help="holds the public tables")
    parser.add_argument(
        "--only", nargs="+", choices=names, default=names, help="the studies to run"
    )
    parser.add_argument(
        "--ours",
        action="store_true",
        help="skip the peers' jobs and keep their results",
    )
    parser.add_argument(
        "--rerun", action="store_true", help="first delete the selected jobs' results"
    )
    return parser.parse_args()


def main() -> None:
    """Run the selected studies."""
    arguments = parse_arguments()
    for study in STUDIES:
        if study.name not in arguments.only:
            continue
        if arguments.rerun:
            study.delete_results(keep_peers=arguments.ours)
        jobs = study.find_pending_jobs(skip_peers=arguments.ours)
        study.run_jobs(jobs, arguments.data_directory)
        for is_peer in set(map(study.is_peer_job, jobs)):
            record_machine(study.name if is_peer else "ours")
    if all(study.path.exists() for study in STUDIES):
        from . import page  # imports Matplotlib, which the timed processes do not need

        page.write_pages()


if __name__ == "__main__":
    main()
