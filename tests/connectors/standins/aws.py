"""IAM's part in a call, which moto leaves out: a request goes on to moto only if the grants allow it."""

import http.client
import json
import re
from contextlib import closing
from urllib.parse import urlsplit

from werkzeug import Response

from tests.connectors.standins.server import StandIn, json_reply

PLACE = {"partition": "aws", "region": "us-east-1", "account": "123456789012"}
ROLE_KEY = "testing"


class GuardedAws(StandIn):
    """The function's role has `grants`. Any other key may do anything."""

    PAGE = 2

    def __init__(self, moto_url):
        super().__init__()
        self._moto = urlsplit(moto_url).netloc
        self.grants = []
        self.actions = set()

    def answer(self, request):
        key, region = signer_of(request)
        body = request.data
        if operation := request.headers.get("X-Amz-Target", "").removeprefix("AWSGlue."):
            call = json.loads(body)
            action, arns = f"glue:{operation}", _glue_arns(call, region)
            if operation == "GetPartitions":
                body = json.dumps({"MaxResults": self.PAGE} | call).encode()
        else:
            assert request.method == "GET"
            action = "s3:ListBucket" if "list-type" in request.args else "s3:GetObject"
            arns = [f"arn:aws:s3:::{request.path.strip('/')}"]
        self.actions.add(action)
        if key == ROLE_KEY and not all(allows(self.grants, action, arn, request.args.get("prefix")) for arn in arns):
            return self.error(400, "AccessDeniedException") if operation else self.error(403, "AccessDenied")
        with closing(http.client.HTTPConnection(self._moto)) as moto:
            headers = dict(request.headers) | {"Content-Length": len(body)}
            page = f"&max-keys={self.PAGE}" if action == "s3:ListBucket" else ""
            moto.request(request.method, request.environ["RAW_URI"] + page, body, headers)
            reply = moto.getresponse()
            return Response(reply.read(), reply.status, reply.getheaders())

    def error(self, status, code, message=""):
        if "X-Amz-Target" in self.requests[-1].headers:
            return json_reply({"__type": code, "Message": message}, status)
        return super().error(status, code, message)


def signer_of(request):
    """The access key that signed, and the region that it signed for."""
    return re.search(r"Credential=(\w+)/\d+/([\w-]+)/", request.headers["Authorization"]).groups()


def allows(grants, action, arn, prefix=None):
    return any(
        action in grant.actions
        and any(_like(arn, resource.format(**PLACE)) for resource in grant.resources)
        and (not grant.s3_prefixes or any(_like(prefix or "", allowed) for allowed in grant.s3_prefixes))
        for grant in grants
    )


def _like(text, pattern):
    return re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), text) is not None


def _glue_arns(call, region):
    """Glue asks for the action on the table and on both its ancestors."""
    database, table = call["DatabaseName"].lower(), (call.get("TableName") or call["Name"]).lower()
    glue = f"arn:aws:glue:{region}:{call.get('CatalogId', PLACE['account'])}"
    return [f"{glue}:catalog", f"{glue}:database/{database}", f"{glue}:table/{database}/{table}"]
