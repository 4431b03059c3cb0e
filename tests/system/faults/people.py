"""People at work over HTTP, as their browsers would send it. Each notes what the site has acknowledged."""

import csv
import io
import re
import threading

import httpx

from tests.factories import PASSWORD
from tests.installation import eventually

IN_PLACE = {"In-Place": "1", "Accept": "application/json"}


class Visitor(httpx.Client):
    def __init__(self, address):
        # No connection is kept, since a server may close an idle one just as it is used.
        super().__init__(
            base_url=address, headers={"Connection": "close"}, follow_redirects=True, timeout=120, trust_env=False
        )

    def send_form(self, url, fields=(), **options):
        return self.post(url, data={"csrfmiddlewaretoken": self.cookies["csrftoken"], **dict(fields)}, **options)

    def sign_in(self, name, password=PASSWORD, study="s"):
        self.get("/account/sign-in/").raise_for_status()
        page = self.send_form("/account/sign-in/", {"login": f"{name}@{study}.example", "password": password})
        return page.raise_for_status().text

    def table(self, name, study="s"):
        download = self.get(f"/studies/{study}/exports/{name}.csv").raise_for_status()
        assert download.headers["Content-Type"].startswith("text/csv")
        return list(csv.DictReader(io.StringIO(download.text)))


class Person(threading.Thread):
    """Submits as many screens as are asked for, each again and again until it is acknowledged."""

    def __init__(self, address, name, queue):
        super().__init__(name=name, daemon=True)
        self.browser = Visitor(address)
        assert "Sign out" in self.browser.sign_in(name)
        first = self.browser.send_form(f"/studies/s/{queue}/")
        self._url, self._page, self._queue = first.url.path, first.text, queue
        self._turns, self.due, self.leaving = threading.Semaphore(0), 0, threading.Event()
        self.ledger, self.turned_away, self._fault = [], [], None
        self.start()

    def submit(self, count):
        self.due += count
        self._turns.release(count)

    def wait_until(self, condition):
        eventually(lambda: self._fault or condition(self))
        if self._fault:
            raise self._fault

    def finish(self):
        self.wait_until(lambda self: len(self.ledger) == self.due)

    def leave(self):
        self.leaving.set()
        self._turns.release()
        self.join()
        self.browser.close()

    def run(self):
        try:
            while self._turns.acquire() and not self.leaving.is_set():
                self._submit_one()
        except Exception as fault:
            self._fault = fault

    def _submit_one(self):
        case, figure = re.search(r"Case ([rg]\d+)\.", self._page)[1], 40 + len(self.ledger)
        if self._queue == "read":
            fields = {re.search(r'name="(item\d+-rate)"', self._page)[1]: figure}
        else:
            fields = {"A-point0": "covered", "A-mark0": figure, "A-harm": "none"}
        fields["revision"] = re.search(r'name="revision" value="(\d+)"', self._page)[1]
        while not self.leaving.is_set():
            try:
                answer = self.browser.send_form(self._url, fields, headers=IN_PLACE)
            except httpx.TransportError as error:
                answer = error
            if isinstance(answer, Exception) or answer.status_code == 503:
                self.turned_away.append(answer)
                self.leaving.wait(0.3)
                continue
            following = answer.raise_for_status().json()
            assert following["url"] != self._url, "the form was not accepted"
            self._url, self._page = following["url"], following["page"]
            self.ledger.append((self.name, case, figure))
            return


def ledger_of(*people):
    return sorted(entry for person in people for entry in person.ledger)


def exported_reads(lead, study="s"):
    return sorted((row["reader"], row["case_id"], float(row["rate"])) for row in lead.table("reads", study))


def exported_grades(lead, study="s"):
    return sorted((row["grader"], row["case_id"], float(row["holistic"])) for row in lead.table("grades", study))
