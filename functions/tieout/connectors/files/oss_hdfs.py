"""Files in an Alibaba Cloud OSS-HDFS bucket, through JindoSDK."""

import os
import re
import tempfile
from collections.abc import Callable, Iterator
from datetime import UTC
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

from tieout.connectors.abilities import Entry, Secret, StoredFile, changed_while_read
from tieout.connectors.alibaba import BucketConnector, is_address
from tieout.connectors.files.remote.connector import RemoteFiles
from tieout.connectors.files.remote.session import CHUNK_SIZE, Chunks, TreeSession
from tieout.connectors.http_errors import no_answer, refusal
from tieout.connectors.paths import tree
from tieout.errors import SourceMisconfigured, SourceUnreachable

_ADVICE = "Check `bucket`, `region`, `user`, the AccessKey, and that OSS-HDFS is on for the bucket."
_OVERRIDES = ("OSS_ENDPOINT", "OSS_ACCESS_ID", "OSS_ACCESS_KEY")
_NOT_FOUND, _PARENT_IS_A_FILE = 30001, 30020
_REFUSALS = {30004: "not a valid path", 30007: "not a valid path"} | dict.fromkeys(
    (30009, 30018, 30021, 30022), "permission denied"
)


class OssHdfsConnector(BucketConnector, RemoteFiles):
    extra = "oss-hdfs"
    platform = ("X86_64", "PYTHON_3_12")

    type: Literal["oss-hdfs"]
    user: str = "tieout"

    def check_target(self, target: str) -> None:
        tree.require_absolute(target)

    def log_in(self, secret: Secret) -> "_JindoSession":
        return _JindoSession(self._connect(secret), f"oss://{self.bucket}")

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
        # Blocks come from plain OSS, whose address the client works out only from one of Alibaba's own.
        if not (url.hostname or "").endswith(".aliyuncs.com"):
            options["data.endpoint"] = url.netloc
        config = fs.Config()
        for name, value in options.items():
            config.set(f"fs.oss.{name}", str(value))
        config.set("logger.dir", str(Path(tempfile.gettempdir(), "tieout-jindo")))
        try:
            return fs.connect(f"oss://{self.bucket}/", self.user, config)
        except ValueError:
            raise SourceMisconfigured(f"oss://{self.bucket}/: JindoSDK refused its settings. {_ADVICE}") from None


class _JindoSession(TreeSession):
    def __init__(self, system: Any, bucket: str) -> None:
        self._system, self._bucket = system, bucket

    def stat(self, path: str) -> Entry | None:
        info = self._look(self._system.get_file_info, path)
        return None if info is None else self._entry(info)

    def children(self, pattern: str, folder: str) -> Iterator[Entry]:
        return map(self._entry, self._look(self._system.listdir, folder) or [])

    def read_from(self, file: StoredFile, offset: int) -> Chunks:
        location = self._bucket + file.location
        try:
            with self._system.open(location, "rb") as stream:
                stream.seek(offset)
                while chunk := stream.read(CHUNK_SIZE):
                    yield chunk
        except OSError as error:
            _raise_unless_absent(location, error)
            raise changed_while_read(file) from None

    def close(self) -> None:
        self._system = None  # The client closes when nothing refers to it.

    def _look(self, call: Callable[[str], Any], path: str) -> Any:
        location = f"{self._bucket}/{path.strip('/')}"
        try:
            return call(location)
        except OSError as error:
            _raise_unless_absent(location, error)

    def _entry(self, info: Any) -> Entry:
        name = "/" + info.path.removeprefix(self._bucket).strip("/")
        # The client's times are naive, in this machine's zone.
        modified = info.mtime and info.mtime.astimezone(UTC)
        if info.is_dir:
            return Entry(f"{name.rstrip('/')}/", None, modified)
        return Entry.without_etag(name, info.size, modified)


def _raise_unless_absent(location: str, error: OSError) -> None:
    """Raise our error for the client's, unless it means "no such file". Its number is only in its message."""
    number = re.search(r"Caused by error (\d+)", str(error))
    code = int(number[1]) if number else 0
    if isinstance(error, FileNotFoundError) or code in (_NOT_FOUND, _PARENT_IS_A_FILE):
        return
    if code in _REFUSALS:
        raise SourceMisconfigured(f"{location}: {_REFUSALS[code]}. Check the path, `user` and the AccessKey.") from None
    if code // 1000 in (6, 50):
        name = re.search(r"<Code>([\w.]+)</Code>", str(error))
        raise refusal(location, code % 1000, name and name[1], _ADVICE) from None
    if code in (0, 30002, 30005):
        raise no_answer(location, error) from None
    raise SourceUnreachable(f"{location}: OSS-HDFS cannot serve it now (error {code}).") from None
