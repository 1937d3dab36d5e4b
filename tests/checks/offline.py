"""Isolates the AWS tools: dummy credentials, and a closed loopback port as the endpoint."""

import json
import os
import tempfile
import time
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]

_sam_app_directory = tempfile.TemporaryDirectory()
# A recent `lastVersionCheck` stops SAM from querying PyPI for its latest version.
Path(_sam_app_directory.name, "metadata.json").write_text(
    json.dumps({"lastVersionCheck": time.time()})
)


def isolate_environment():
    for name in list(os.environ):
        if name.startswith(("AWS_", "KINDLING_")):
            del os.environ[name]
    os.environ.update(
        AWS_ACCESS_KEY_ID="dummy",
        AWS_SECRET_ACCESS_KEY="dummy",
        AWS_DEFAULT_REGION="us-east-1",
        AWS_ENDPOINT_URL="http://127.0.0.1:9",
        # SAM requests the account ID at startup, and retries would add seconds of backoff.
        AWS_MAX_ATTEMPTS="1",
        AWS_EC2_METADATA_DISABLED="true",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
        SAM_CLI_TELEMETRY="0",
    )
    os.environ["__SAM_CLI_APP_DIR"] = _sam_app_directory.name
