"""A virtual clock that runs threads one at a time, so that concurrent executions are quick and repeatable."""

import heapq
import itertools
import threading
from datetime import timedelta

_STUCK_AFTER_SECONDS = 600


class Timeline:
    """Schedules actions and activities in virtual time.

    An activity is a thread made by `spawn`. It runs only while the caller's thread is in `sleep` or `wait_for`, and
    it runs alone until it waits or ends. When nothing can run, the clock jumps to the next timer.
    """

    def __init__(self, now):
        self.now = now
        self._timers = []
        self._conditions = []
        self._order = itertools.count()
        self._turn_over = threading.Semaphore(0)
        self._in_activity = False
        self._crash = None

    def at(self, when, action):
        heapq.heappush(self._timers, (when, next(self._order), action))

    def spawn(self, work):
        def activity():
            try:
                work()
            except BaseException as error:
                self._crash = error
            self._turn_over.release()

        self.at(self.now, lambda: self._give_turn(threading.Thread(target=activity, daemon=True).start))

    def sleep(self, seconds, unless=lambda: False):
        """Let everything else that is due in the next `seconds` happen."""
        rung = []
        self.at(self.now + timedelta(seconds=seconds), lambda: rung.append(True))
        self.wait_for(lambda: rung or unless())

    def wait_for(self, condition):
        if self._in_activity:
            resumed = threading.Event()
            self._conditions.append((condition, resumed))
            self._turn_over.release()
            resumed.wait()
            return
        while True:
            if self._wake_one():
                continue
            if condition() and not (self._timers and self._timers[0][0] <= self.now):
                return
            assert self._timers, "Nothing is left to happen, and the test is still waiting."
            when, _, action = heapq.heappop(self._timers)
            self.now = max(self.now, when)
            action()

    def _wake_one(self):
        for entry in self._conditions:
            if entry[0]():
                self._conditions.remove(entry)
                self._give_turn(entry[1].set)
                return True
        return False

    def _give_turn(self, release):
        self._in_activity = True
        release()
        assert self._turn_over.acquire(timeout=_STUCK_AFTER_SECONDS), "An activity neither paused nor ended."
        self._in_activity = False
        if crash := self._crash:
            self._crash = None
            raise crash
