import pytest

from prefect_servers import LOGIN, Link, SharedServer
from processes import Sandbox
from relsmart_flows.server import temporary_server


@pytest.fixture(scope="session")
def prefect_server(tmp_path_factory):
    """One server for all tests, since a start takes seconds. It has no scheduler: tests create the runs."""
    with Sandbox(tmp_path_factory.mktemp("server")) as sandbox, pytest.MonkeyPatch.context() as patch:
        patch.setattr("os.environ", sandbox.env)
        with temporary_server(LOGIN, verbose=False) as server:
            patch.undo()
            server.wait()
            yield SharedServer(server, sandbox)


@pytest.fixture
def link(prefect_server):
    """A way to the server, which is down at first."""
    link = Link(prefect_server.server.port)
    yield link
    link.down()
