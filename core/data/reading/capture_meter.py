"""A script that writes a capture's flows as CSV: python capture_meter.py CAPTURE OUT.

NFStream forks, pins its caller to two cores, and on Windows imports the caller's main module
again. In a process of its own, none of that reaches a server's threads or a user's script.
"""

import multiprocessing
import os
import sys
import threading
import time
from pathlib import Path

_PATIENCE = 5  # seconds


def main(capture: str, out: str) -> None:
    from nfstream import NFStreamer

    if not Path(capture).is_file():  # NFStream would take it for an interface
        sys.exit("it is not a file")
    threading.Thread(target=_exit_without_meter, daemon=True).start()
    # With several meters, the order of flows would differ from run to run, and so would a split.
    streamer = NFStreamer(capture, statistical_analysis=True, n_dissections=0, n_meters=1)
    try:
        streamer.to_csv(out)
    except ValueError as error:
        sys.exit(str(error))


def _exit_without_meter() -> None:
    """NFStream would wait for ever for a metering process that has crashed or been killed."""
    misses = 0
    while misses < 2:
        time.sleep(_PATIENCE)
        misses = 0 if multiprocessing.active_children() else misses + 1
    print("its metering process stopped", file=sys.stderr, flush=True)
    os._exit(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
