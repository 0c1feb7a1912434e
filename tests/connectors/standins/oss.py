"""OSS's ListObjectsV2 and HeadObject, and OSS-HDFS's replies as alibabacloud-jindo-gateway reads them."""

import hashlib
from datetime import UTC, datetime
from urllib.parse import quote, unquote
from xml.etree import ElementTree

from werkzeug import Response

from tests.connectors.standins.server import StandIn, elements, is_signed, page_of, xml

BUCKET = "drop"
OWN_DOMAIN = "localhost"


class _Bucket(StandIn):
    def __init__(self):
        super().__init__()
        self.files: dict[str, tuple[int, datetime]] = {}
        self.denied = False

    def put(self, path, size=3, modified=None):
        self.files[path] = size, modified or datetime.now(UTC)

    def answer(self, request):
        if not is_signed(request):
            return self.error(403, "InvalidAccessKeyId")
        # A domain that is mapped to the bucket stands for its name.
        if request.path.split("/")[1] != BUCKET and not request.host.startswith(f"{OWN_DOMAIN}:"):
            return self.error(404, "NoSuchBucket")
        return self.answer_in_bucket(request)


class Oss(_Bucket):
    def __init__(self):
        super().__init__()
        self.links: dict[str, str] = {}

    def link(self, path, target):
        self.put(path, size=len(target))
        self.links[path] = target

    def answer_in_bucket(self, request):
        if self.denied:
            return self.error(403, "AccessDenied")
        if request.method == "HEAD":
            return self._head(request.path.removeprefix(f"/{BUCKET}"))
        if request.args.get("list-type") != "2" or int(request.args.get("max-keys", 100)) > 1000:
            return self.error(400, "InvalidArgument")
        prefix, size = request.args.get("prefix", ""), int(request.args.get("max-keys", 100))
        encode = quote if request.args.get("encoding-type") == "url" else str
        paths = sorted(path for path in self.files if path.startswith(f"/{prefix}"))
        page, token = page_of(paths, request.args.get("continuation-token"), size)
        head = elements(Name=BUCKET, Prefix=encode(prefix), MaxKeys=size, IsTruncated=bool(token), KeyCount=len(page))
        head += elements(EncodingType="url") if encode is quote else ""
        head += elements(NextContinuationToken=token) if token else ""
        return xml(f"<ListBucketResult>{head}{''.join(self._object(path, encode) for path in page)}</ListBucketResult>")

    def _head(self, link):
        if self.links[link] not in self.files:
            return self.error(404, "SymlinkTargetNotExist")
        size, modified = self.files[self.links[link]]
        reply = Response(bytes(size))
        reply.last_modified = max(modified, self.files[link][1])
        reply.add_etag()
        return reply

    def _object(self, path, encode):
        size, modified = self.files[path]
        fields = elements(
            Key=encode(path[1:]),
            LastModified=f"{modified:%Y-%m-%dT%H:%M:%S}.000Z",
            ETag=f'"{hashlib.md5(bytes(size)).hexdigest().upper()}"',
            Type="Symlink" if path in self.links else "Normal",
            Size=size,
            StorageClass="Standard",
        )
        return f"<Contents>{fields}</Contents>"


class OssHdfs(_Bucket):
    PAGE = 100

    def answer_in_bucket(self, request):
        if request.method != "POST" or "dfs" not in request.args:
            return self.error(400, "InvalidArgument")
        call = ElementTree.fromstring(request.data)
        path = unquote(call.findtext("parameters/path")).rstrip("/")
        if self.denied:
            return self.failure(30018)
        if any(path.startswith(f"{file}/") for file in self.files):
            return self.failure(30020)
        names = {file[len(path) + 1 :].partition("/")[0] for file in self.files if file.startswith(f"{path}/")}
        if path and path not in self.files and not names:
            return self.failure(30001)
        if call.findtext("requestType") == "getFileInfo":
            return xml(f"<response>{self._status(path, '')}</response>")
        if path in self.files:
            page, marker = [self._status(path, "")], ""
        else:
            after = unquote(call.findtext("parameters/marker", ""))
            rest = sorted(name for name in names if name > after)
            page = [self._status(f"{path}/{name}", name) for name in rest[: self.PAGE]]
            marker = rest[self.PAGE - 1] if len(rest) > self.PAGE else ""
        head = elements(nextMarker=quote(marker), isTruncated=bool(marker))
        return xml(f"<response>{head}<fileStatuses>{''.join(page)}</fileStatuses></response>")

    def failure(self, number):
        """The file system's own failures come inside HTTP 200."""
        return xml(f"<response>{elements(errCode=number, errMsg='It%20failed')}</response>")

    def _status(self, path, name):
        size, modified = self.files.get(path, (0, datetime(2020, 1, 1, tzinfo=UTC)))
        fields = elements(
            fileId=1,
            path=quote(name),
            isDir=path not in self.files,
            length=size,
            mtime=round(modified.timestamp() * 1000),
            atime=0,
            permission=0o755,
            owner="hadoop",
            ownerGroup="supergroup",
            storagePolicy=0,
        )
        return f"<status>{fields}</status>"
