"""A stand-in for Slack's incoming webhooks, with the replies and limits that Slack documents."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

PATH = "/services/T000/B000/s3cretT0ken"
_LONGEST = {"header": 150, "section": 3000}


def _fault_in(body):
    try:
        message = json.loads(body)
    except ValueError:
        return "invalid_payload"
    if not message.get("text") and not message.get("blocks"):
        return "no_text"
    fits = (0 < len(block["text"]["text"]) <= _LONGEST[block["type"]] for block in message.get("blocks", []))
    return None if all(fits) else "invalid_blocks"


class _Webhook(BaseHTTPRequestHandler):
    def do_POST(self):
        body, slack = self.rfile.read(int(self.headers["Content-Length"])), self.server
        slack.tries += 1
        if slack.replies:
            status, text, headers = slack.replies.pop(0)
        elif self.path != PATH:
            status, text, headers = 404, "no_service", {}
        elif fault := _fault_in(body):
            status, text, headers = 400, fault, {}
        else:
            status, text, headers = 200, "ok", {}
            slack.messages.append(json.loads(body))
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@contextmanager
def slack_server():
    """Its `messages` are those that it took. It first gives each of `replies`: a status, a text and headers."""
    with HTTPServer(("127.0.0.1", 0), _Webhook) as server:
        server.messages, server.replies, server.tries = [], [], 0
        server.url = f"http://127.0.0.1:{server.server_port}{PATH}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def texts_of(message):
    return [block["text"]["text"] for block in message["blocks"]]
