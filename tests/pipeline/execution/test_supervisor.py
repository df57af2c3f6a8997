import os
import signal
import sys

import pytest

from processes import wait_for, wait_while_running
from relsmart.execution.supervisor import supervised

# A command that ignores SIGTERM, with a child in a process group of its own.
STUBBORN = """
import pathlib, signal, subprocess, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
subprocess.Popen(["sleep", "600"], process_group=0)
pathlib.Path("ready").touch()
time.sleep(600)
"""


def test_a_killed_parent_takes_the_whole_family_and_its_folder_along(sandbox):
    scratch = sandbox.tmp / "scratch"
    parent = sandbox.start(
        sys.executable,
        "-c",
        f"""
import os, sys
from relsmart.execution.supervisor import supervised
with supervised([sys.executable, "-c", {STUBBORN!r}], env=os.environ, scratch={str(scratch)!r}, grace=0.1) as child:
    child.ended(timeout=600)
""",
    )
    wait_while_running(parent, (sandbox.work / "ready").exists)
    wait_for(lambda: len(sandbox.processes()) == 4, "four processes")  # `sleep` shows no environment while it loads
    assert scratch.stat().st_mode & 0o777 == 0o700
    parent.kill()
    sandbox.wait_until_empty()
    assert not scratch.exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=lambda number: number.name)
@pytest.mark.parametrize("call", ["ray_engine()", "temporary_server('a:b', verbose=False)"], ids=["ray", "prefect"])
def test_a_signal_just_before_the_supervisor_starts_leaves_no_folder(sandbox, call, number):
    script = f"""
import signal, subprocess
from relsmart.execution.ray_engine import ray_engine
from relsmart_flows.server import temporary_server

subprocess.Popen = lambda *_, **__: signal.raise_signal({int(number)})
with {call}:
    pass
"""
    assert sandbox.run(sys.executable, "-c", script).returncode == -number
    assert not list(sandbox.tmp.iterdir())


def test_leaving_the_block_waits_for_the_family_to_end(sandbox):
    with supervised([sys.executable, "-c", STUBBORN], env=sandbox.env, cwd=sandbox.work) as child:
        wait_for((sandbox.work / "ready").exists, "the command")
        assert not child.ended()
    assert child.ended()
    assert not sandbox.processes()


def test_a_quiet_command_keeps_its_last_words(capfd):
    with supervised([sys.executable, "-c", "exit('no luck')"], env=os.environ, quiet=True) as child:
        wait_for(child.ended, "the command")
        assert child.last_words().split() == ["no", "luck"]
    assert capfd.readouterr() == ("", "")


def test_the_sandbox_notices_outside_contact(sandbox):
    """Only the audit event is raised: no socket is made."""
    done = sandbox.run(sys.executable, "-c", "import sys; sys.audit('socket.connect', None, ('192.0.2.1', 80))")
    assert done.returncode == 1
    assert "192.0.2.1" in sandbox.contacts.read_text()
    sandbox.contacts.unlink()
