import threading
from collections import Counter

from tests.installation import eventually
from tests.model_server import ModelServer

AT_ONCE = 2


class Provider(ModelServer):
    """Holds each call until the test lets it be answered. A reply repeats the first line of its question."""

    def __init__(self):
        super().__init__(self._answer)
        self._permits, self._allowed = threading.Semaphore(0), 0

    def __exit__(self, *exception):
        self.answer_all()
        super().__exit__(*exception)

    def _answer(self, request):
        self._permits.acquire()
        return f"{_first_line(request)}\nrate: 60"

    def answer_some(self, count):
        self._allowed += count
        self._permits.release(count)

    def answer_all(self):
        self.answer_some(10_000)

    def in_flight(self):
        """Wait until as many calls are held as the model takes at once, and give their first lines."""
        eventually(lambda: len(self.requests) == self._allowed + AT_ONCE)
        return [_first_line(request) for request in self.requests[-AT_ONCE:]]

    @property
    def asked(self):
        return Counter(map(_first_line, self.requests))


def _first_line(request):
    return request.text.partition("\n")[0]
