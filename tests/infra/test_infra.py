"""Offline checks of infra/. No container engine, Kubernetes or Slurm runs here."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import kubernetes_validate
import psutil
import pytest
import yaml

from processes import BIN, PATIENCE, ROOT, wait_for
from relsmart_flows.cli import main

INFRA = ROOT / "infra"
SERVICES = yaml.safe_load((INFRA / "compose.yaml").read_text())["services"]
CLUSTER = yaml.safe_load((INFRA / "kuberay.yaml").read_text())
# Each leaves a note in the working folder. Ray ignores SIGTERM, as it may while it starts.
STAND_INS = {
    "ray": """
        [[ $1 == health-check ]] && exec test -s head
        trap '' TERM
        if [[ $* == *--head* ]]; then echo "$$ $HOME" >head; else echo "$$ $scratch" >worker; fi
        exec sleep 120
    """,
    "srun": """
        [[ $SRUN_FAILS ]] && exit 9
        while [[ $1 == --* ]]; do shift; done
        SLURMD_NODENAME=second scratch=$PWD/elsewhere exec "$@"
    """,
    "relsmart": """
        trap 'kill -0 "$(cut -d" " -f1 head)" "$(cut -d" " -f1 worker)" && touch stored; exit 130' TERM
        until [[ -s worker ]]; do sleep 0.05; done
        echo "$@" >sweep
        [[ $2 == endless ]] || exit "$2"
        while sleep 0.05; do :; done
    """,
}


def passes(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout


def parse(words):
    """A relsmart command line's options, by the command's own parser."""
    return main.commands[words[1]].make_context(words[1], words[2:]).params


def test_the_dockerfile_lints_and_ends_without_root():
    passes(BIN / "hadolint", INFRA / "Dockerfile")
    assert re.findall(r"^USER (.+)", (INFRA / "Dockerfile").read_text(), re.MULTILINE) == ["1000:1000"]


def test_the_compose_file_meets_its_schema():
    passes(BIN / "check-jsonschema", "--builtin-schema", "vendor.compose-spec", INFRA / "compose.yaml")


def test_compose_has_no_default_secret_no_root_and_one_guarded_port():
    secrets = [
        value
        for service in SERVICES.values()
        for name, value in service["environment"].items()
        if re.search("PASSWORD|AUTH|TOKEN|CONNECTION_URL", name)
    ]
    assert len(secrets) == 7
    assert all(re.search(r"\$\{\w+:\?", value) for value in secrets)
    assert {name: s["ports"] for name, s in SERVICES.items() if "ports" in s} == {"prefect": ["127.0.0.1:4200:4200"]}
    assert "PREFECT_SERVER_API_AUTH_STRING" in SERVICES["prefect"]["environment"]
    assert all("RAY_AUTH_TOKEN" in SERVICES[name]["environment"] for name in ("ray-head", "ray-worker", "schedule"))
    assert {name: s["user"] for name, s in SERVICES.items() if "user" in s} == {"postgres": "postgres"}


@pytest.mark.filterwarnings("ignore::DeprecationWarning:ray")
def test_composes_commands_parse():
    from ray.scripts.scripts import start

    commands = {
        name: [re.sub(r"\$\{\w+:-(.*)\}", r"\1", word) for word in service.get("command", [])]
        for name, service in SERVICES.items()
    }
    head, worker = (start.make_context("start", commands[name][2:]).params for name in ("ray-head", "ray-worker"))
    assert parse(commands["schedule"])["address"] == worker["address"] == f"{head['node_ip_address']}:{head['port']}"


def test_the_kuberay_manifest_has_valid_pods_and_a_token():
    spec = CLUSTER["spec"]
    (workers,) = spec["workerGroupSpecs"]
    # The fields of ray.io/v1 that we use, from KubeRay's API reference.
    autoscaling = {"enableInTreeAutoscaling", "autoscalerOptions"}
    assert set(spec) == {"rayVersion", "authOptions", "headGroupSpec", "workerGroupSpecs", *autoscaling}
    assert set(spec["autoscalerOptions"]) == {"version", "idleTimeoutSeconds", "securityContext"}
    assert set(spec["headGroupSpec"]) == {"serviceType", "rayStartParams", "template"}
    assert set(workers) == {"groupName", "replicas", "minReplicas", "maxReplicas", "rayStartParams", "template"}
    assert (spec["authOptions"], spec["headGroupSpec"]["serviceType"]) == ({"mode": "token"}, "ClusterIP")
    assert spec["rayVersion"].split(".")[:2] == metadata.version("ray").split(".")[:2]
    for group in (spec["headGroupSpec"], workers):
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "ray"}, **group["template"]}
        kubernetes_validate.validate(pod, "1.34", strict=True)
        security = pod["spec"]["securityContext"]
        assert security["runAsNonRoot"]
        assert security["fsGroup"] == security["runAsGroup"]
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(pod | {"spec": pod["spec"] | {"runAsNonRoot": True}}, "1.34", strict=True)


def test_rays_autoscaler_may_add_workers_to_the_kuberay_cluster():
    from ray.autoscaler._private.kuberay.autoscaling_config import _derive_autoscaling_config_from_ray_cr

    spec = CLUSTER["spec"]
    pods = (group["template"]["spec"] for group in (spec["headGroupSpec"], *spec["workerGroupSpecs"]))
    assert spec["enableInTreeAutoscaling"] is True
    assert [pod["automountServiceAccountToken"] for pod in pods] == [True, False]

    applied = CLUSTER | {"metadata": CLUSTER["metadata"] | {"namespace": "default"}}
    nodes = _derive_autoscaling_config_from_ray_cr(applied)["available_node_types"]
    assert not nodes["headgroup"]["resources"].get("CPU")  # so a first call has to wait for a worker
    workers = nodes["samplers"]
    assert (workers["min_workers"], workers["max_workers"], workers["resources"]["CPU"]) == (0, 250, 8)


def test_composes_schedule_keeps_its_identity_on_a_volume():
    (mount,) = (volume.partition(":")[2] for volume in SERVICES["schedule"]["volumes"])
    assert Path(SERVICES["schedule"]["environment"]["XDG_STATE_HOME"]).is_relative_to(mount)


def test_the_slurm_script_lints():
    passes(BIN / "shellcheck", INFRA / "slurm.sh")


@pytest.fixture
def submit(tmp_path):
    """Starts slurm.sh among stand-ins, and afterwards checks that no node or scratch folder is left."""
    if sys.platform != "linux":
        pytest.skip("Slurm runs on Linux")
    for name, body in STAND_INS.items():
        (tmp_path / name).write_text(f"#!/bin/bash{body}")
        (tmp_path / name).chmod(0o755)
    job = {"SLURM_JOB_ID": "7", "SLURMD_NODENAME": "first", "SLURM_CPUS_PER_TASK": "1"}
    job["PATH"] = f"{tmp_path}:{BIN}:{os.environ['PATH']}"
    yield lambda word, **env: subprocess.Popen(["bash", INFRA / "slurm.sh", word], cwd=tmp_path, env=job | env)
    for note in (tmp_path / "head", tmp_path / "worker"):
        if note.exists():
            pid, scratch = note.read_text().strip().split(maxsplit=1)
            assert not psutil.pid_exists(int(pid))
            assert not Path(scratch).exists()


@pytest.mark.parametrize("status", [0, 2])
def test_a_slurm_job_ends_with_the_sweeps_status(submit, tmp_path, status):
    assert submit(str(status)).wait(PATIENCE) == status
    assert (tmp_path / "sweep").read_text() == f"run {status} --address first:20007\n"


def test_a_cancelled_slurm_job_stops_the_sweep_before_the_nodes(submit, tmp_path):
    job = submit("endless")
    wait_for((tmp_path / "sweep").exists, "the sweep")
    job.terminate()
    assert job.wait(PATIENCE) == -signal.SIGTERM
    assert (tmp_path / "stored").exists()


def test_a_slurm_job_without_workers_ends(submit):
    assert submit("endless", SRUN_FAILS="1").wait(PATIENCE) == 1


def test_the_units_command_parses():
    (command,) = re.findall(r"^ExecStart=(.+)", (INFRA / "relsmart-nightly.service").read_text(), re.MULTILINE)
    assert parse(shlex.split(command))["cron"] == "0 2 * * *"


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_systemd_accepts_the_unit(tmp_path):
    unit = tmp_path / "relsmart-nightly.service"
    unit.write_text((INFRA / unit.name).read_text().replace("%h/.local/bin", str(BIN)))
    passes("systemd-analyze", "verify", unit)
