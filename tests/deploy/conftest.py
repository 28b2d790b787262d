"""Object stores on loopback. No client may look for credentials, or call out, anywhere else."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from urllib.request import Request, urlopen

import fsspec
import pytest

from sluport.schemas.storage import files
from sluport.schemas.storage.store import Store

os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    NO_GCE_CHECK="true",
    # With this on, gcsfs asks Google what kind of bucket it has, whatever the endpoint.
    GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT="false",
)


def free_ports(count):
    with ExitStack() as held:
        servers = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in servers]


@contextmanager
def serving(command, folder, is_ready):
    with (folder / "log").open("wb") as log:
        server = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + 60
        while True:
            try:
                is_ready()
                break
            except OSError:
                is_starting = server.poll() is None and time.monotonic() < deadline
                assert is_starting, (folder / "log").read_text()[-2000:]
                time.sleep(0.2)
        yield
    finally:
        server.kill()
        server.wait()


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    """The URL of a bucket in SeaweedFS."""
    if not shutil.which("weed") or not find_spec("s3fs"):
        pytest.skip("needs SeaweedFS's `weed` on PATH, and the s3 extra")
    folder = tmp_path_factory.mktemp("seaweed")
    names = [
        f"{part}.port{kind}"
        for part in ("s3", "master", "volume", "filer")
        for kind in ("", ".grpc")
    ]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    command = ["weed", "server", "-s3", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]
    command += ["-master.telemetry=false", "-master.peers=none", "-s3.port.iceberg=0"]
    command += ["-master.volumeSizeLimitMB=256", "-volume.max=16", "-volume.minFreeSpace=10MiB"]
    command += [f"-{name}={port}" for name, port in ports.items()]
    keys = {"accessKey": "tester", "secretKey": "on-loopback"}
    identity = {"name": "tester", "credentials": [keys], "actions": ["Admin"]}
    files.write_json(folder / "s3.json", {"identities": [identity]})
    command.append(f"-s3.config={folder}/s3.json")

    def is_ready():
        socket.create_connection(("127.0.0.1", ports["s3.port"])).close()

    with serving(command, folder, is_ready), pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{ports['s3.port']}")
        patch.setenv("AWS_ACCESS_KEY_ID", keys["accessKey"])
        patch.setenv("AWS_SECRET_ACCESS_KEY", keys["secretKey"])
        fsspec.filesystem("s3").mkdir("corpora")
        yield "s3://corpora"


@pytest.fixture(scope="session")
def gs(tmp_path_factory):
    """The URL of a bucket in an emulator of Google Cloud Storage."""
    if not find_spec("gcp_storage_emulator") or not find_spec("gcsfs"):
        pytest.skip("needs gcp-storage-emulator, and the gcp extra")
    (port,) = free_ports(1)
    address = f"127.0.0.1:{port}"
    command = [sys.executable, "-m", "gcp_storage_emulator", "start", "--in-memory"]
    command += ["--host=127.0.0.1", f"--port={port}"]

    def is_ready():
        bucket = b'{"name": "corpora"}', {"Content-Type": "application/json"}
        urlopen(Request(f"http://{address}/storage/v1/b", *bucket), timeout=30).close()

    folder = tmp_path_factory.mktemp("emulator")
    with serving(command, folder, is_ready), pytest.MonkeyPatch.context() as patch:
        patch.setenv("STORAGE_EMULATOR_HOST", f"http://{address}")
        for name in ("GCE_METADATA_HOST", "GCE_METADATA_IP", "GCE_METADATA_ROOT"):
            patch.setenv(name, address)
        patch.delenv("GOOGLE_APPLICATION_CREDENTIALS", raising=False)
        patch.setenv("CLOUDSDK_CONFIG", str(folder))
        patch.setenv("FSSPEC_GS", json.dumps({"token": "anon"}))
        patch.setitem(fsspec.config.conf, "gs", {"token": "anon"})
        yield "gs://corpora"


@pytest.fixture
def upload(project):
    """Copies the project, never run, to a new folder of a bucket, and gives that folder's URL."""

    def copy(bucket):
        folder = f"{bucket}/{uuid.uuid4().hex} hôtel"
        files.copy_folder(project, folder)
        return folder

    return copy


@pytest.fixture(scope="session")
def deploy():
    return Path(__file__).parents[2] / "deploy"


@pytest.fixture(scope="session")
def made():
    """The bytes of the ported corpus and the metrics of a project's current run."""

    def read(project):
        store = Store(files.join(project, "out"))
        run = store.current()
        corpus = store.stage_of(run, "ported corpus")
        parts = [name for name in files.names(corpus.folder) if name.endswith(".parquet")]
        assert len(parts) > 1
        found = {name: files.read_bytes(corpus.path(name)) for name in parts}
        metrics = files.read_json(store.run_path(run.id, "metrics.json"))
        # The commands of the cures name a project in a store by its URL.
        for cause in metrics["diagnosis"]["causes"]:
            del cause["commands"]
        return found | {"metrics": metrics}

    return read
