"""A real S3 server: SeaweedFS, on loopback only and with its telemetry off."""

import json
import subprocess
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from tests.installation import eventually, lasting_port
from tests.needs import program

ACCESS_KEY, SECRET_KEY = "test-access-key", "test-secret-key"
KEYS = {"AWS_ACCESS_KEY_ID": ACCESS_KEY, "AWS_SECRET_ACCESS_KEY": SECRET_KEY, "AWS_EC2_METADATA_DISABLED": "true"}
_SERVERS = ("master", "volume", "filer", "s3")


@dataclass
class S3:
    url: str
    client: object

    def new_bucket(self):
        name = f"test-{uuid4().hex}"
        self.client.create_bucket(Bucket=name)
        return name

    def keys(self, bucket):
        return {each["Key"] for each in self.client.list_objects_v2(Bucket=bucket).get("Contents", ())}

    def environment(self, bucket):
        return KEYS | {"ECGREVIEW_S3_BUCKET": bucket, "ECGREVIEW_S3_ENDPOINT": self.url, "NO_PROXY": "127.0.0.1"}


@contextmanager
def serving(folder):
    identities = [
        {"name": name, "credentials": [{"accessKey": name, "secretKey": SECRET_KEY}], "actions": actions}
        for name, actions in {"admin": ["Admin"], ACCESS_KEY: ["Read", "Write", "List"]}.items()
    ]
    (folder / "s3.json").write_text(json.dumps({"identities": identities}))
    ports = set()
    while len(ports) < 2 * len(_SERVERS):
        ports.add(lasting_port())
    port_of = {f"{server}.{kind}": ports.pop() for server in _SERVERS for kind in ("port", "port.grpc")}
    command = [
        *(program("weed"), "-logtostderr", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"),
        *("-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=64"),
        *("-volume.max=200", "-volume.minFreeSpace=0", "-filer.localSocket=filer.sock"),
        *("-s3", "-s3.config=s3.json", "-s3.iam=false", "-s3.port.iceberg=0", "-s3.localSocket=s3.sock"),
        *(f"-{name}={port}" for name, port in port_of.items()),
    ]
    url, log = f"http://127.0.0.1:{port_of['s3.port']}", folder / "log"
    config = Config(retries={"total_max_attempts": 1}, proxies={})
    keys = {"aws_access_key_id": "admin", "aws_secret_access_key": SECRET_KEY}
    server = S3(url, boto3.client("s3", "us-east-1", endpoint_url=url, config=config, **keys))

    def takes_a_file():
        assert process.poll() is None, log.read_text()
        with suppress(BotoCoreError, ClientError):
            return server.client.put_object(Bucket=server.new_bucket(), Key="ready", Body=b"yes")

    with log.open("w") as output, subprocess.Popen(command, cwd=folder, stdout=output, stderr=output) as process:
        try:
            eventually(takes_a_file)
            yield server
        finally:
            process.kill()
            for name in _SERVERS:  # No option moves these.
                Path(f"/tmp/seaweedfs-{name}-grpc-{port_of[f'{name}.port.grpc']}.sock").unlink(missing_ok=True)
