"""Real Iceberg tables behind the three calls of the REST catalog specification that a reader needs."""

import json
import re

from pyiceberg.exceptions import NoSuchTableError

from tests.connectors.standins.server import StandIn, json_reply

TOKEN = "bearer-token"
CLIENT = {"client_id": "tieout", "client_secret": "hush-hush"}


class RestCatalog(StandIn):
    def __init__(self, tables):
        super().__init__()
        self._tables = tables
        self.denied = False
        self.vended = {}
        self.config = None
        """Replaces the reply that announces the warehouse as the prefix."""

    def answer(self, request):
        if request.method == "POST" and request.path.endswith("/tokens"):
            if not (CLIENT | {"grant_type": "client_credentials"}).items() <= request.form.to_dict().items():
                return json_reply({"error": "invalid_client"}, 401)
            return json_reply({"access_token": TOKEN, "token_type": "bearer", "expires_in": 3600})
        if request.headers.get("Authorization") != f"Bearer {TOKEN}":
            return self.error(401, "NotAuthorizedException")
        if request.path == "/v1/config":
            return json_reply(
                self.config or {"defaults": {}, "overrides": {"prefix": request.args.get("warehouse", "")}}
            )
        route = re.fullmatch(r"/v1/lake/namespaces/([^/]+)/tables/([^/]+)", request.path)
        if not route:
            return self.error(404, "NoSuchWarehouseException")
        if self.denied:
            return self.error(403, "ForbiddenException")
        try:
            table = self._tables.load_table((*route[1].split("\x1f"), route[2]))
        except NoSuchTableError:
            return self.error(404, "NoSuchTableException")
        loaded = {
            "metadata-location": table.metadata_location,
            "metadata": json.loads(table.metadata.model_dump_json()),
        }
        asked = "vended-credentials" in request.headers.get("X-Iceberg-Access-Delegation", "")
        return json_reply(loaded | (self.vended if asked else {}))

    def error(self, status, code, message=""):
        return json_reply({"error": {"message": message or code, "type": code, "code": status}}, status)
