"""Each deployment file, checked by its own validator."""

import json
import os
import re
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest

from sluport.pipelines import api

SCRIPTS = ["flink/start", "flink/sluport-worker", "dataflow/template", "schedules/cloud-scheduler"]


def validate(program, *arguments, **variables):
    # Some validators come with the test-deploy extra, whose environment need not be active.
    found = shutil.which(program, path=Path(sys.executable).parent) or shutil.which(program)
    if not found:
        pytest.skip(f"{program} is not on PATH")
    environment = {**os.environ, **variables}
    done = subprocess.run([found, *arguments], capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def test_dockerfiles(deploy):
    validate("hadolint", deploy / "Dockerfile", deploy / "serve/Dockerfile")


def test_the_image_copies_files_that_exist(deploy):
    text = (deploy / "Dockerfile").read_text().replace("\\\n", "")
    sources = [
        word for line in re.findall(r"^COPY (deploy.*)", text, re.M) for word in line.split()[:-1]
    ]
    assert sources
    assert all((deploy.parent / source).is_file() for source in sources)


def test_versions_agree(deploy):
    image, script = (deploy / "Dockerfile").read_text(), (deploy / "flink/run-local").read_text()
    flink = re.search(r"FROM flink:([\d.]+)", image)[1]
    assert f'FLINK = "{flink}"' in script
    assert (
        f"beam-runners-flink-{flink.rpartition('.')[0]}<" in (deploy / "flink/pom.xml").read_text()
    )
    beam = re.search(r"ARG BEAM=(\d+\.\d+)", image)[1]
    assert any(
        need.startswith("apache-beam") and beam in need for need in metadata.requires("sluport")
    )


def test_compose_file(deploy, tmp_path):
    arguments = [
        "--file",
        deploy / "flink/compose.yaml",
        "--profile=run",
        "config",
        "--format=json",
    ]
    done = validate("docker-compose", *arguments, PROJECT=str(tmp_path), WORKERS="3")
    services = json.loads(done.stdout)["services"]
    assert services["taskmanager"]["scale"] == 3
    assert "--parallelism=3" in services["sluport"]["entrypoint"]
    assert services["sluport"]["volumes"] == services["taskmanager"]["volumes"]
    published = [port for service in services.values() for port in service.get("ports", ())]
    assert [port["host_ip"] for port in published] == ["127.0.0.1"]


@pytest.mark.parametrize("name", ["flink/kubernetes.yaml", "schedules/cronjob.yaml"])
def test_kubernetes_manifests(deploy, name):
    validate("kubernetes-validate", "--strict", deploy / name)


def test_systemd_units(deploy):
    units = [f"{deploy}/schedules/sluport@hotel.{kind}" for kind in ("service", "timer")]
    # It only warns of a key that it does not know.
    assert "sluport" not in validate("systemd-analyze", "verify", *units).stderr


def test_shell_scripts(deploy):
    assert all(os.access(deploy / name, os.X_OK) for name in [*SCRIPTS, "flink/run-local"])
    validate("shellcheck", *(deploy / name for name in SCRIPTS))


@pytest.fixture
def gcloud_calls(tmp_path):
    """Runs a script, and gives the arguments with which it called gcloud and docker."""
    stand_in, log = tmp_path / "gcloud", tmp_path / "calls"
    stand_in.write_text(f"#!/bin/sh\nprintf '%s\\n' \"$@\" '' >>'{log}'\n[ \"$3\" != describe ]\n")
    stand_in.chmod(0o755)
    (tmp_path / "docker").symlink_to(stand_in)
    names = [
        "GOOGLE_CLOUD_PROJECT",
        "REGION",
        "IMAGE",
        "TEMPLATE",
        "TEMP_LOCATION",
        "SERVICE_ACCOUNT",
    ]
    variables = {name: name.lower() for name in names} | {"PATH": f"{tmp_path}:{os.defpath}"}

    def run(*command, **more):
        subprocess.run(command, env=variables | more, check=True)
        return [call.splitlines() for call in log.read_text().strip().split("\n\n")]

    return run


def listed(call, option):
    """The items of a gcloud option whose separator is `|`."""
    (given,) = (word for word in call if word.startswith(f"{option}=^|^"))
    return given.removeprefix(f"{option}=^|^").split("|")


@pytest.mark.parametrize(("given", "installed"), [("", ""), ("neural,speech", ",neural,speech")])
def test_the_image_is_for_dataflows_machines_and_has_the_extras_asked_for(
    deploy, gcloud_calls, given, installed
):
    build, *_ = gcloud_calls(deploy / "dataflow/template", "build", EXTRAS=given)
    assert {"--platform=linux/amd64", f"--build-arg=EXTRAS={given}"} <= set(build)
    # An argument reaches only the stage that declares it.
    stages = (deploy / "Dockerfile").read_text().split("\nFROM ")
    (stage,) = (stage for stage in stages if "\nARG EXTRAS" in stage and "pip wheel" in stage)
    arguments = re.search(r"^RUN pip (.*)", stage, re.M)[1]
    said = validate("sh", "-c", f"printf '%s\\n' {arguments}", EXTRAS=given).stdout
    assert said.splitlines()[-1] == f".[gcp,s3{installed}]"


def test_the_manuals_recipe_gives_workers_an_image_that_they_can_pull_and_run(deploy):
    _, _, manual = (deploy.parent / "docs/deployment.md").read_text().partition("\n## Dataflow\n")
    builds = re.findall(r"^\$ docker build .*", manual, re.M)
    assert builds
    assert all("--platform=linux/amd64" in build for build in builds)
    assert "roles/artifactregistry.reader" in manual


def test_the_template_is_given_the_parameters_that_it_requires(deploy, gcloud_calls):
    (call,) = gcloud_calls(deploy / "dataflow/template", "launch", "gs://b/a, b/project.toml")
    given = dict(item.split("=") for item in listed(call, "--parameters"))
    declared = json.loads((deploy / "dataflow/metadata.json").read_text())["parameters"]
    assert given.keys() == {each["name"] for each in declared if not each.get("isOptional")}
    assert given["project_file"] == "gs://b/a, b/project.toml"


def test_the_scheduled_command_starts_nothing_when_nothing_is_new(
    deploy, gcloud_calls, ported, sluport
):
    job, _, schedule = gcloud_calls(deploy / "schedules/cloud-scheduler", ported, "--no_auth")
    assert schedule[:4] == ["scheduler", "jobs", "create", "http"]
    assert "--max-retries=0" in job
    before = api.runs(ported)
    done = sluport(*listed(job, "--args"), python=["-X", "importtime"])
    assert "apache_beam" not in done.stderr
    assert api.runs(ported) == before
