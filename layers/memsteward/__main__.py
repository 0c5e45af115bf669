"""The `memsteward` program."""

import atexit
import gc
import sys

from memsteward.environment import start_up


def run() -> None:
    start_up.defer_collection()
    # The process is about to end, so its last collection would free nothing of use.
    atexit.register(gc.freeze)
    from memsteward.cli.coding.hook_process import answer_if_plain

    if not answer_if_plain(sys.argv[1:]):
        from memsteward.cli.main import main

        main()


if __name__ == "__main__":
    run()
