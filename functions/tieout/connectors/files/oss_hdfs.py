"""Files in an Alibaba Cloud OSS-HDFS bucket, through JindoSDK."""

import os
import re
import tempfile
from collections.abc import Iterator
from datetime import UTC
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

from tieout.connectors.abilities import Entry, Secret
from tieout.connectors.alibaba import BucketConnector, is_address
from tieout.connectors.http_errors import no_answer, refusal
from tieout.connectors.paths import tree
from tieout.errors import SourceMisconfigured, SourceUnreachable

_ADVICE = "Check `bucket`, `region`, `user`, the AccessKey, and that OSS-HDFS is on for the bucket."
_OVERRIDES = ("OSS_ENDPOINT", "OSS_ACCESS_ID", "OSS_ACCESS_KEY")
_NOT_FOUND, _PARENT_IS_A_FILE = 30001, 30020
_REFUSALS = {30004: "not a valid path", 30007: "not a valid path"} | dict.fromkeys(
    (30009, 30018, 30021, 30022), "permission denied"
)


class OssHdfsConnector(BucketConnector):
    extra = "oss-hdfs"
    platform = ("X86_64", "PYTHON_3_12")

    type: Literal["oss-hdfs"]
    user: str = "tieout"

    def check_target(self, target: str) -> None:
        tree.require_absolute(target)

    def list_files(self, pattern: str, secret: Secret) -> Iterator[Entry]:
        system, bucket = self._connect(secret), f"oss://{self.bucket}"

        def look(call: Any, path: str) -> Any:
            location = f"{bucket}/{path.strip('/')}"
            try:
                return call(location)
            except FileNotFoundError:
                return None
            except OSError as error:
                _raise_unless_absent(location, error)

        def entry(info: Any) -> Entry:
            name = "/" + info.path.removeprefix(bucket).strip("/")
            # The client's times are naive, in this machine's zone.
            modified = info.mtime and info.mtime.astimezone(UTC)
            return Entry(f"{name.rstrip('/')}/", None, modified) if info.is_dir else Entry(name, info.size, modified)

        def stat(path: str) -> Entry | None:
            info = look(system.get_file_info, path)
            return None if info is None else entry(info)

        return tree.walk(pattern, stat, lambda folder: map(entry, look(system.listdir, folder) or []))

    def _connect(self, secret: Secret) -> Any:
        from pyjindo import fs

        for variable in _OVERRIDES:
            if variable in os.environ:
                raise SourceMisconfigured(f"Unset {variable}: JindoSDK would use it instead of the source's settings.")
        key, milliseconds = self.access_key(secret), round(self.timeout.total_seconds() * 1000)
        url = urlsplit(self.endpoint or f"https://{self.region}.oss-dls.aliyuncs.com")
        options = {
            "endpoint": url.netloc,
            "region": self.region,
            "https.enable": str(url.scheme == "https").lower(),
            "second.level.domain.enable": str(is_address(url)).lower(),
            # Otherwise the client goes by the host's name, and may look for a plain OSS object, which is never there.
            "data.lake.storage.enable": "true",
            "accessKeyId": key.id,
            "accessKeySecret": key.secret,
            "retry.count": 0,
            "timeout.millisecond": milliseconds,
            "connection.timeout.millisecond": milliseconds,
        } | ({"securityToken": key.token} if key.token else {})
        config = fs.Config()
        for name, value in options.items():
            config.set(f"fs.oss.{name}", str(value))
        config.set("logger.dir", str(Path(tempfile.gettempdir(), "tieout-jindo")))
        try:
            return fs.connect(f"oss://{self.bucket}/", self.user, config)
        except ValueError:
            raise SourceMisconfigured(f"oss://{self.bucket}/: JindoSDK refused its settings. {_ADVICE}") from None


def _raise_unless_absent(location: str, error: OSError) -> None:
    """Raise our error for the client's, unless it means "no such file". Its number is only in its message."""
    number = re.search(r"Caused by error (\d+)", str(error))
    code = int(number[1]) if number else 0
    if code in (_NOT_FOUND, _PARENT_IS_A_FILE):
        return
    if code in _REFUSALS:
        raise SourceMisconfigured(f"{location}: {_REFUSALS[code]}. Check the path, `user` and the AccessKey.") from None
    if code // 1000 in (6, 50):
        name = re.search(r"<Code>([\w.]+)</Code>", str(error))
        raise refusal(location, code % 1000, name and name[1], _ADVICE) from None
    if code in (0, 30002, 30005):
        raise no_answer(location, error) from None
    raise SourceUnreachable(f"{location}: OSS-HDFS cannot serve it now (error {code}).") from None
