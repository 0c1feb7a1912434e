"""A handle on one execution: wait for it, redrive it, stop it, and read its outcome and history."""

import json


class Run:
    def __init__(self, cloud, machine, execution):
        self.machine = machine
        self.execution = execution
        self.arn = execution.exec_arn
        self.name = execution.name
        self.redrives = 0
        # Where a redrive resumes. The definition and each Parallel branch are identified by their first state's name,
        # and a Map's iteration by that and its index.
        self.first_state_of = {}
        self.progress = {}
        self.resume_from = {}
        self._cloud = cloud

    def wait(self):
        with self._cloud.functions.set_aside():
            self._cloud.timeline.wait_for(lambda: self.status != "RUNNING")
        return self

    def redrive(self):
        """Carry on from the state that failed, with the input that it had, and wait for the end."""
        assert self.status in ("FAILED", "ABORTED"), f"A run that is {self.status} cannot be redriven."
        self.redrives += 1
        self._cloud.interpreter.redrive(self)
        return self.wait()

    def abort(self):
        self.execution.stop(stop_date=self._cloud.now, error=None, cause=None)
        return self

    status = property(lambda self: self.execution.status)
    input = property(lambda self: json.loads(self.execution.execution_input))
    output = property(lambda self: self.execution.output)
    error = property(lambda self: self.execution.error)
    cause = property(lambda self: self.execution.cause)
    started = property(lambda self: self.execution.start_date)
    stopped = property(lambda self: self.execution.stop_date)
    history = property(lambda self: self.execution.to_history_output()["events"])

    @property
    def message(self):
        """The error message of the function that failed, or the whole cause if the failure was not a function's."""
        return json.loads(self.cause)["errorMessage"] if '"errorMessage"' in (self.cause or "")[:60] else self.cause

    @property
    def states(self):
        return [
            event["stateEnteredEventDetails"]["name"] for event in self.history if "stateEnteredEventDetails" in event
        ]

    def status_change(self):
        """The detail of the event that Step Functions sends when the run has ended."""
        succeeded = self.status == "SUCCEEDED"
        return {
            "executionArn": self.arn,
            "stateMachineArn": self.machine.arn,
            "name": self.name,
            "status": self.status,
            "startDate": int(self.started.timestamp() * 1000),
            "stopDate": int(self.stopped.timestamp() * 1000),
            "input": self.execution.execution_input,
            "inputDetails": {"included": True},
            "output": json.dumps(self.output) if succeeded else None,
            "outputDetails": {"included": True} if succeeded else None,
            "redriveCount": self.redrives,
            "redriveStatus": "NOT_REDRIVABLE" if succeeded else "REDRIVABLE",
            "error": self.error,
            "cause": self.cause,
        }

    def __repr__(self):
        return f"<Run {self.name} {self.status} {self.output if self.error is None else (self.error, self.cause)}>"
