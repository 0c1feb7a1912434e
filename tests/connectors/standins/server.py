"""A service on loopback for a maker's own client to call. Stand-ins check whose key signed, not the signature."""

import json
import ssl
import threading
from collections.abc import Callable
from xml.sax.saxutils import escape

from werkzeug import Request, Response
from werkzeug.serving import WSGIRequestHandler, make_server

KEY = {"access_key_id": "LTAIknown", "access_key_secret": "hush-hush"}


class _Quiet(WSGIRequestHandler):
    disable_nagle_algorithm = True

    def log(self, *arguments):
        pass


class StandIn:
    """`spoil` sees each reply before it is sent, and returns the one to send."""

    def __init__(self, tls=None):
        self.requests: list[Request] = []
        self.spoil: Callable[[Request, Response], Response] = lambda request, reply: reply
        self._server = make_server("127.0.0.1", 0, self._serve, threaded=True, request_handler=_Quiet, ssl_context=tls)
        self.port = self._server.server_port
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()

    def _serve(self, environment, start):
        request = Request(environment)
        request.get_data()
        self.requests.append(request)
        return self.spoil(request, self.answer(request))(environment, start)

    def answer(self, request):
        return Response(status=404)

    def error(self, status, code, message=""):
        """A failure as this service words it. OSS and MaxCompute both write it so."""
        fields = elements(Code=code, Message=message or code, RequestId="5C3D9175B6FC201293AD", HostId="127.0.0.1")
        return xml(f"<Error>{fields}</Error>", status)


def server_tls(authority):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    return tls


def is_signed(request):
    return KEY["access_key_id"] in request.headers.get("Authorization", "")


def elements(**texts):
    return "".join(
        f"<{name}>{str(text).lower() if isinstance(text, bool) else escape(str(text))}</{name}>"
        for name, text in texts.items()
    )


def xml(document, status=200):
    return Response(f'<?xml version="1.0" encoding="UTF-8"?>\n{document}', status, mimetype="application/xml")


def json_reply(document, status=200):
    return Response(json.dumps(document), status, mimetype="application/json")


def page_of(entries, token, size):
    """One page, and the token for the next, which is empty after the last."""
    end = int(token or 0) + size
    return entries[end - size : end], str(end) if end < len(entries) else ""
