"""From the address of an assignment's page to its site, signed in."""

import os
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import TypeVar

from grader.errors import GradeError
from grader.lms import SYSTEMS
from grader.lms.secrets import Secret
from grader.lms.site import BadToken, Site, Survey
from grader.lms.web import Web, origin_of

T = TypeVar("T")
R = TypeVar("R")
VARIABLE = "GRADE_LMS_TOKEN"
AT_ONCE = 6  # requests. Canvas throttles a token from about a dozen


def recognise(url: str) -> tuple[type[Site], str]:
    """The kind of site, and the one spelling of the address."""
    url = url.strip() if "://" in url else f"https://{url.strip()}"
    for kind in (system.site for system in SYSTEMS if system.site):
        if address := kind.address_of(url):
            return kind, f"{origin_of(address)}/{address.split('/', 3)[3]}"
    raise GradeError(
        "That is not the address of an assignment. In Canvas it ends like /courses/1/assignments/2, "
        "and in Moodle like /mod/assign/view.php?id=3."
    )


class Connections:
    def __init__(self, addresses: Iterable[str]) -> None:
        origins = sorted(set(map(origin_of, addresses)))
        if len(origins) > 1 and os.environ.get(VARIABLE):
            raise GradeError(f"{VARIABLE} is for one LMS, and these are on {' and '.join(origins)}. Name one address.")
        self._secrets = {origin: Secret(origin, VARIABLE) for origin in origins}

    def open(self, url: str) -> tuple[Site, Survey]:
        kind, address = recognise(url)
        secret = self._secrets[origin_of(address)]
        token = (
            secret.value or secret.obtain(f"Your token for {secret.account} is needed. {kind.how_to_get_a_token}")
        ).strip()
        try:
            if not token.isascii() or not token.isprintable():
                raise BadToken("The token holds characters that no token has.")
            site = kind(address, Web(address, token))
            survey = site.survey()
        except BadToken as error:
            raise BadToken(f"{error} {secret.forget()}") from None
        except (KeyError, TypeError, AttributeError):
            raise GradeError(
                f"{secret.account} did not answer as {kind.lms.title()} does. Check the address."
            ) from None
        secret.keep()
        return site, survey


def side_by_side(work: Callable[[T], R], items: Iterable[T]) -> Generator[tuple[T, R], None, None]:
    """As each is done. After an error or Ctrl-C, no more are begun."""
    pool = ThreadPoolExecutor(AT_ONCE)
    try:
        begun = {pool.submit(work, item): item for item in items}
        for future in as_completed(begun):
            yield begun.pop(future), future.result()
    finally:
        pool.shutdown(cancel_futures=True)
