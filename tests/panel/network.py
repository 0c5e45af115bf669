"""A network that delays or drops the answers to the panel's requests, after the server has carried them out."""

from tests.support.server import eventually

# The panel sends a request this often before it gives up.
TRIES = 3


class Delay:
    """Keeps back the answer to the next request that matches."""

    def __init__(self, page, pattern):
        self._page, self._kept = page, []
        page.route(pattern, lambda route: self._kept.append((route, route.fetch())), times=1)

    def wait(self):
        # Handlers run only while Playwright is being called.
        eventually(lambda: self._page.evaluate("true") and self._kept)

    def release(self):
        self.wait()
        route, response = self._kept.pop()
        route.fulfill(response=response)


def drop_answers(page, method, pattern, times=TRIES, *, delivered=True):
    """Returns the list that the affected requests join. Unless `delivered`, the server never sees them."""
    dropped = []

    def drop(route):
        if route.request.method != method or len(dropped) == times:
            route.fallback()
            return
        dropped.append(route.request)
        if delivered:
            route.fetch()
        route.abort()

    page.route(pattern, drop)
    return dropped
