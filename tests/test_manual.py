"""The manual's examples run, and its links lead somewhere."""

import os
import re
import sys

import nbformat
import pytest
from jupyter_client import AsyncKernelManager
from nbclient import NotebookClient

from processes import BIN, PATIENCE, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```', re.DOTALL | re.MULTILINE)


def script(page):
    """One Python program that saves the page's files and runs its commands and its code, in order."""
    steps = []
    for language, title, body in BLOCK.findall(page.read_text()):
        if title:
            steps.append(f"__import__('pathlib').Path({title!r}).write_text({body!r})")
        elif language == "sh":
            steps.append(f"__import__('subprocess').run(['bash', '-ec', {body!r}], check=True)")
        elif language == "python":
            steps.append(body)
    return "\n".join(steps)


@pytest.mark.parametrize("page", [page for page in PAGES if script(page)], ids=lambda page: page.name)
def test_the_examples_run(page, sandbox):
    done = sandbox.run(sys.executable, "-c", script(page), PATH=f"{BIN}{os.pathsep}{os.environ['PATH']}")
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text()))
    for path, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)(?:#([\w-]+))?\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_notebook_runs_on_ray_twice(sandbox):
    notebook = nbformat.read(ROOT / "examples/tour.ipynb", as_version=4)
    # Over TCP, Jupyter picks five ports and lets go of them before the kernel binds them.
    manager = AsyncKernelManager(transport="ipc", ip=f"{sandbox.socket_folder()}/kernel")
    client = NotebookClient(notebook, manager, timeout=2 * PATIENCE, startup_timeout=PATIENCE)
    client.execute(cwd=sandbox.work, env=sandbox.env, cleanup_kc=True)
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in data for data in shown) == 2
    assert any("Sample-blowup exponents" in data.get("text/html", "") for data in shown)
    sandbox.wait_until_empty()
