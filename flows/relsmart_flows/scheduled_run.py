"""One run of a schedule, as a process of its own. It reads its parameters from a pipe, and answers with its ending."""

import signal
import sys
from multiprocessing.connection import Connection

from relsmart_flows.recording import Ending, recording
from relsmart_flows.stages import run_sweep


def _main(pipe: Connection) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    run, parameters, verbose = pipe.recv()
    try:
        with recording(run, verbose=verbose) as flow_run:
            run_sweep(flow_run, **parameters)
    except (Exception, KeyboardInterrupt) as error:
        pipe.send(Ending.of(error))
    else:
        pipe.send(Ending("Completed"))


if __name__ == "__main__":
    _main(Connection(int(sys.argv[1])))
