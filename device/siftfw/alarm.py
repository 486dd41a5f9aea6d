"""Decides when trouble has lasted long enough to be an alarm."""

ALARM_SECONDS = 5.0
"""The default: longer than an engine takes to start or to run down."""


class Alarm:
    """Time in trouble counts up and time without it counts down, so stray windows change nothing.

    The alarm is raised when the count reaches `seconds`, and cleared when it is back at zero.
    """

    def __init__(self, seconds: float) -> None:
        self._limit_ms = max(round(1000 * seconds), 1)
        self._trouble_ms = self._lead_ms = 0
        self._leader: bytes | None = None
        self.cause: bytes | None = None

    def update(self, trouble: "bytes | None", duration_ms: int) -> bool:
        """Account for a time with this trouble, or with none. True if `cause` has changed."""
        before, limit = self.cause, self._limit_ms
        if trouble is None:
            self._trouble_ms = max(self._trouble_ms - duration_ms, 0)
            if not self._trouble_ms:
                self.cause = self._leader = None
                self._lead_ms = 0
            return self.cause != before
        self._trouble_ms = min(self._trouble_ms + duration_ms, limit)
        # A running majority vote: of several troubles, the commonest lately is the cause.
        self._lead_ms += duration_ms if trouble == self._leader else -duration_ms
        if self._lead_ms < 0:
            self._leader, self._lead_ms = trouble, -self._lead_ms
        self._lead_ms = min(self._lead_ms, limit)
        if self._trouble_ms == limit and (before is None or 2 * self._lead_ms >= limit):
            self.cause = self._leader
        return self.cause != before
