"""Sets dummy credentials and a loopback endpoint, to keep this process and its children away from real clouds."""

import os


def isolate():
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ.update(
        AWS_ACCESS_KEY_ID="testing",
        AWS_SECRET_ACCESS_KEY="testing",
        AWS_DEFAULT_REGION="us-east-1",
        AWS_REGION="us-east-1",
        AWS_EC2_METADATA_DISABLED="true",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
        # Nothing listens here: code that forgets to start an emulator fails on loopback.
        AWS_ENDPOINT_URL="http://127.0.0.1:9",
        ALIBABA_CLOUD_ECS_METADATA_DISABLED="true",
        CDK_DISABLE_CLI_TELEMETRY="true",
        CDK_DISABLE_VERSION_CHECK="true",
        # The CDK's template validation takes seconds for each app. tests/deploy turns it on for one shared app.
        CDK_VALIDATION="false",
        JSII_SILENCE_WARNING_DEPRECATED_NODE_VERSION="true",
        JSII_SILENCE_WARNING_END_OF_LIFE_NODE_VERSION="20,22",
    )
