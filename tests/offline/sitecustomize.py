"""With this folder on PYTHONPATH, a Python process records and refuses every attempt to leave loopback."""

import os
import sys

LOOPBACK = {None, "", "127.0.0.1", "::1", "::ffff:127.0.0.1", "localhost", os.uname().nodename}
RECORD = os.environ["OUTSIDE_CONTACTS"]


def refuse_outside(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    if (host.decode() if isinstance(host, bytes) else host) not in LOOPBACK:
        with open(RECORD, "a") as record:  # noqa: PTH123
            print(event, host, sys.argv[0], file=record)
        raise ConnectionRefusedError(f"The tests allow no contact with {host}.")


sys.addaudithook(refuse_outside)
