"""One run of a schedule, as a process of its own. It reads its parameters from a pipe, and answers with its ending."""

import signal
import sys
from multiprocessing.connection import Connection

from relsmart_flows.recording import Ending, recording
from relsmart_flows.stages import FLOWS, run_whole


def _main(pipe: Connection) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    name, run, parameters, verbose = pipe.recv()
    (flow,) = (flow for flow in FLOWS.values() if flow.name == name)
    try:
        with recording(run, verbose=verbose) as flow_run:
            run_whole(flow_run, flow, **parameters)
    except (Exception, KeyboardInterrupt) as error:
        pipe.send(Ending.of(error))
    else:
        pipe.send(Ending("Completed"))


if __name__ == "__main__":
    _main(Connection(int(sys.argv[1])))
