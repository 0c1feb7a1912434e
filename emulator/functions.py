"""Stands in for Lambda: calls each real handler with its function's environment, and records its AWS calls."""

import importlib
import io
import json
import os
import tempfile
import threading
import time
import traceback
import uuid
from contextlib import ExitStack, contextmanager, redirect_stdout
from pathlib import Path
from unittest import mock

from emulator.calls import Call, Killed, TaskFailed

# Collects the handlers' logs. A logger keeps the stream that it first saw, so one buffer serves the whole process.
_OUTPUT = io.StringIO()


class Context:
    """What Lambda passes as a handler's second argument."""

    function_version = "$LATEST"
    tenant_id = None

    def __init__(self, function):
        self.function_name = function.name
        self.invoked_function_arn = function.arn
        self.memory_limit_in_mb = str(function.properties.get("MemorySize", 128))
        self.aws_request_id = str(uuid.uuid4())
        self.log_group_name = function.properties.get("LoggingConfig", {}).get("LogGroup", function.name)
        self.log_stream_name = f"[$LATEST]{uuid.uuid4().hex}"
        self._deadline = time.monotonic() + function.properties.get("Timeout", 3)

    def get_remaining_time_in_millis(self):
        return int((self._deadline - time.monotonic()) * 1000)


class Invocation:
    def __init__(self, function):
        self.function = function
        self.context = Context(function)
        self.killed = False
        self.surroundings = ExitStack()


class Functions:
    def __init__(self, scratch, on_success):
        self.calls = []
        self.hooks = []
        self.after_hooks = []
        self._on_success = on_success
        self._scratch = Path(scratch)
        self._running = None
        self._thread = threading.local()
        _OUTPUT.seek(0)
        _OUTPUT.truncate()

    @property
    def logs(self):
        return _OUTPUT.getvalue()

    def invoke(self, function, event):
        module, _, name = function.properties["Handler"].rpartition(".")
        with self.running(function) as invocation:
            try:
                handler = getattr(importlib.import_module(module), name)
                result = json.loads(json.dumps(handler(json.loads(json.dumps(event)), invocation.context)))
            except (Exception, Killed) as error:
                if not invocation.killed:
                    raise function_error(error) from error
        if invocation.killed:
            cause = {"errorType": "Sandbox.Timedout", "errorMessage": "Task timed out"}
            raise TaskFailed("Sandbox.Timedout", json.dumps(cause))
        return result

    @contextmanager
    def running(self, function):
        """Run the `with` block in this function's or job's environment, and record its AWS calls under that name."""
        invocation = Invocation(function)
        self._enter(invocation)
        try:
            yield invocation
        finally:
            self._leave()

    @contextmanager
    def set_aside(self):
        """Leave the running function's environment during the `with` block, so that other functions can run."""
        invocation = self._running
        if invocation:
            self._leave()
        try:
            yield
        finally:
            if invocation:
                self._enter(invocation)

    def watching(self):
        """Return a patch that records every boto3 call that a handler makes, and passes it to the hooks."""
        from botocore.client import BaseClient

        send = BaseClient._make_api_call

        def watched(client, operation, params):
            invocation = self._running
            if not invocation or getattr(self._thread, "in_hook", False):
                return send(client, operation, params)
            if invocation.killed:
                raise Killed
            call = Call(invocation.function, client.meta.service_model.service_name, operation, dict(params))
            try:
                return self.observe(call, lambda: send(client, operation, params))
            except Killed:
                invocation.killed = True
                raise

        return mock.patch.object(BaseClient, "_make_api_call", watched)

    def observe(self, call, send):
        self.calls.append(call)
        self._run_hooks(self.hooks, call)
        response = send()
        self._on_success(call)
        self._run_hooks(self.after_hooks, call)
        return response

    def _run_hooks(self, hooks, call):
        self._thread.in_hook = True
        try:
            for hook in list(hooks):
                hook(call)
        finally:
            self._thread.in_hook = False

    def _enter(self, invocation):
        function = invocation.function
        disk = self._scratch / function.name
        disk.mkdir(exist_ok=True)
        environment = {
            "AWS_LAMBDA_FUNCTION_NAME": function.name,
            "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": invocation.context.memory_limit_in_mb,
            "TMPDIR": str(disk),
            **function.properties.get("Environment", {}).get("Variables", {}),
        }
        invocation.surroundings.enter_context(mock.patch.dict(os.environ, environment))
        invocation.surroundings.enter_context(mock.patch.object(tempfile, "tempdir", str(disk)))
        invocation.surroundings.enter_context(redirect_stdout(_OUTPUT))
        self._running = invocation

    def _leave(self):
        self._running.surroundings.close()
        self._running = None


def function_error(error):
    """Convert an exception to the failure that Lambda would report to Step Functions."""
    cause = {
        "errorMessage": str(error),
        "errorType": type(error).__name__,
        "requestId": str(uuid.uuid4()),
        "stackTrace": traceback.format_tb(error.__traceback__),
    }
    return TaskFailed(type(error).__name__, json.dumps(cause))
