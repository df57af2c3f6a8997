"""Offline checks of infra/. No container engine, Kubernetes or Slurm runs here."""

import re
import shlex
import shutil
import subprocess
from importlib import metadata

import kubernetes_validate
import pytest
import yaml

from processes import BIN, ROOT
from relsmart_flows.cli import main

INFRA = ROOT / "infra"
SERVICES = yaml.safe_load((INFRA / "compose.yaml").read_text())["services"]
CLUSTER = yaml.safe_load((INFRA / "kuberay.yaml").read_text())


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
    assert set(spec) == {"rayVersion", "authOptions", "headGroupSpec", "workerGroupSpecs"}
    assert set(spec["headGroupSpec"]) == {"serviceType", "rayStartParams", "template"}
    assert set(workers) == {"groupName", "replicas", "minReplicas", "maxReplicas", "rayStartParams", "template"}
    assert (spec["authOptions"], spec["headGroupSpec"]["serviceType"]) == ({"mode": "token"}, "ClusterIP")
    assert spec["rayVersion"].split(".")[:2] == metadata.version("ray").split(".")[:2]
    for group in (spec["headGroupSpec"], workers):
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "ray"}, **group["template"]}
        kubernetes_validate.validate(pod, "1.34", strict=True)
        assert pod["spec"]["securityContext"]["runAsNonRoot"]
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(pod | {"spec": pod["spec"] | {"runAsNonRoot": True}}, "1.34", strict=True)


def test_the_slurm_script_lints():
    passes(BIN / "shellcheck", INFRA / "slurm.sh")


def test_the_units_command_parses():
    (command,) = re.findall(r"^ExecStart=(.+)", (INFRA / "relsmart-nightly.service").read_text(), re.MULTILINE)
    assert parse(shlex.split(command))["cron"] == "0 2 * * *"


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_systemd_accepts_the_unit(tmp_path):
    unit = tmp_path / "relsmart-nightly.service"
    unit.write_text((INFRA / unit.name).read_text().replace("%h/.local/bin", str(BIN)))
    passes("systemd-analyze", "verify", unit)
