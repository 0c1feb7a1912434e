"""Loading a table from an Iceberg REST catalog. pyiceberg's client sets no time-out on its requests."""

from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote

import requests

from tieout.connectors.abilities import Secret
from tieout.connectors.http_errors import no_answer, refusal, wrong_reply
from tieout.connectors.tables.partitions import database_and_table
from tieout.errors import SourceMisconfigured

if TYPE_CHECKING:
    from tieout.connectors.tables.iceberg.connector import IcebergConnector

RESTRICTED = "read-restrictions"
"""Is among a table's settings if the catalog wants its readers to filter rows or mask columns."""
_ADVICE = "Check the table's name, `endpoint`, `warehouse`, `prefix` and the secret."


def load_table(
    source: "IcebergConnector", table: str, secret: Secret, *, borrow_keys: bool
) -> tuple[Any, dict[str, str]]:
    """The table's metadata, and the catalog's settings for reading its files, which may hold credentials."""
    what, api = f"Iceberg table {table}", f"{str(source.endpoint).rstrip('/')}/v1"

    def call(method: str, url: str, needs: str, **arguments: Any) -> dict[str, Any]:
        try:
            reply = session.request(method, url, timeout=source.timeout.total_seconds(), **arguments)
        except ValueError:
            raise SourceMisconfigured(f"{what}: a URL or the token cannot be sent as it is. {_ADVICE}") from None
        except requests.RequestException as error:
            raise no_answer(what, error) from None
        body = _json_object(reply)
        if not reply.ok:
            fault = body.get("error")
            raise refusal(what, reply.status_code, fault.get("type") if isinstance(fault, dict) else fault, _ADVICE)
        if needs not in body:
            raise wrong_reply(what, "an Iceberg REST catalog's")
        return body

    with requests.Session() as session:
        token = secret.get("token") if source.secret else None
        # A secret may hold only keys for the files, where the catalog itself asks for no login.
        if source.secret and not token and ("client_id" in secret or "access_key_id" not in secret):
            form = {
                "grant_type": "client_credentials",
                "client_id": secret["client_id"],
                "client_secret": secret["client_secret"],
                "scope": source.oauth_scope,
            }
            url = source.oauth_endpoint or f"{api}/oauth/tokens"
            token = call("POST", url, "access_token", data=form)["access_token"]
        if token:
            session.headers["Authorization"] = f"Bearer {token.strip()}"

        catalog = call("GET", f"{api}/config", "defaults", params={"warehouse": source.warehouse})
        own = {"prefix": source.prefix} if source.prefix else {}
        config = {**(catalog["defaults"] or {}), **own, **(catalog.get("overrides") or {})}
        if source.prefix and config["prefix"].strip("/") != source.prefix.strip("/"):
            raise SourceMisconfigured(
                f'{what}: the catalog overrides `prefix` with "{config["prefix"]}". Leave it out, and set `warehouse`.'
            )
        namespace, name = database_and_table(table)
        levels = quote(namespace.replace(".", unquote(config.get("namespace-separator", "%1F"))), safe="")
        steps = (api, config.get("prefix", "").strip("/"), "namespaces", levels, "tables", quote(name, safe=""))
        delegation = {"X-Iceberg-Access-Delegation": "vended-credentials"} if borrow_keys else {}
        loaded = call("GET", "/".join(filter(None, steps)), "metadata", headers=delegation)

    config |= loaded.get("config") or {}
    for grant in sorted(loaded.get("storage-credentials") or [], key=lambda grant: len(grant["prefix"])):
        if (loaded.get("metadata-location") or "").startswith(grant["prefix"]):
            config |= grant["config"]
    if any((loaded.get("read-restrictions") or {}).values()):
        config[RESTRICTED] = "true"
    return loaded["metadata"], config


def _json_object(reply: requests.Response) -> dict[str, Any]:
    try:
        body = reply.json()
    except ValueError:
        return {}
    return body if isinstance(body, dict) else {}
