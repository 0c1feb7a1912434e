"""OSS's ListObjectsV2, HeadObject and GetObject, and OSS-HDFS's replies as alibabacloud-jindo-gateway reads them."""

import hashlib
import re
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
        self.contents: dict[str, bytes] = {}
        self.denied = False

    def put(self, path, size=3, modified=None, content=None):
        self.contents[path] = bytes(size) if content is None else content
        self.files[path] = len(self.contents[path]), modified or datetime.now(UTC)

    def send(self, request, path):
        """An object, or the range of it that is asked for."""
        if path not in self.files:
            return self.error(404, "NoSuchKey")
        if request.headers.get("If-Match", self.etag(path)) != self.etag(path):
            return self.error(412, "PreconditionFailed")
        content = self.contents[path]
        reply = Response(content, headers={"ETag": self.etag(path)})
        reply.last_modified = self.files[path][1]
        if request.range:
            if not (span := request.range.range_for_length(len(content))):
                return self.error(416, "InvalidRange")
            reply.status_code, reply.data = 206, content[slice(*span)]
            reply.content_range = request.range.make_content_range(len(content))
        return reply

    def etag(self, path):
        return f'"{hashlib.md5(self.contents[path]).hexdigest().upper()}"'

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
        path = request.path.removeprefix(f"/{BUCKET}")
        if path in self.links:
            return self._follow(request, path)
        if path.strip("/"):
            return self.send(request, path)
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

    def _follow(self, request, link):
        if self.links[link] not in self.files:
            return self.error(404, "SymlinkTargetNotExist")
        reply = self.send(request, self.links[link])
        reply.last_modified = max(self.files[path][1] for path in (link, self.links[link]))
        return reply

    def _object(self, path, encode):
        size, modified = self.files[path]
        fields = elements(
            Key=encode(path[1:]),
            LastModified=f"{modified:%Y-%m-%dT%H:%M:%S}.000Z",
            ETag=self.etag(path),
            Type="Symlink" if path in self.links else "Normal",
            Size=size,
            StorageClass="Standard",
        )
        return f"<Contents>{fields}</Contents>"


class OssHdfs(_Bucket):
    PAGE = 100

    def answer_in_bucket(self, request):
        if block := re.fullmatch(rf"/{BUCKET}/\.dlsdata/(\d+)", request.path):
            return self.send(request, list(self.files)[int(block[1]) - 1])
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
        if call.findtext("requestType") == "getBlockLocations":
            return xml(f"<response>{self._blocks(path)}</response>")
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

    def _blocks(self, path):
        """Each file is one block, whose number is the file's place among them all."""
        size, number = self.files[path][0], list(self.files).index(path) + 1
        extent = elements(poolId="pool", blockId=number, generationStamp=7, numBytes=size)
        extent += elements(backendType=1, backendLocation=".dlsdata")
        block = f"<extendedBlock>{extent}</extendedBlock>{elements(offset=0, corrupt=False)}"
        head = elements(fileLength=size, underConstruction=False, isLastBlockComplete=True, fileId=number)
        blocks = f"<blocks><block>{block}</block></blocks><lastBlock>{block}</lastBlock>" if size else "<blocks/>"
        return head + blocks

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
