"""The instructor's mail server. Off this machine, nothing goes to it unencrypted."""

import smtplib
import ssl
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from email.message import EmailMessage
from urllib.parse import urlsplit

from grader.errors import GradeError
from grader.lms.secrets import Secret
from grader.lms.web import is_loopback
from grader.record.exchanges import Mailing

VARIABLE = "GRADE_MAIL_PASSWORD"
USUAL_PORT = 587
ENCRYPTED_PORT = 465  # from the first byte. On any other, STARTTLS begins it
PATIENCE = 60  # seconds


class Undelivered(GradeError):
    """The server refused one mail, and will take others."""


@contextmanager
def connected(mailing: Mailing) -> Iterator[Callable[[EmailMessage], None]]:
    def send(message: EmailMessage) -> None:
        try:
            server.send_message(message)
        except smtplib.SMTPRecipientsRefused as error:
            raise Undelivered(_words(*next(iter(error.recipients.values())))) from None
        except smtplib.SMTPDataError as error:
            raise Undelivered(_words(error.smtp_code, error.smtp_error)) from None

    try:
        with closing(_open(mailing.server)) as server:
            if mailing.user:
                _sign_in(server, mailing)
            yield send
    except smtplib.SMTPResponseException as error:
        advice = "" if mailing.user else " If it needs a login, pass --user."
        raise GradeError(f"{mailing.server}: {_words(error.smtp_code, error.smtp_error)}.{advice}") from None
    except OSError as error:
        raise GradeError(f"{mailing.server} cannot be used: {error}. The same command carries on from here.") from None


def _open(name: str) -> smtplib.SMTP:
    parts = urlsplit(f"//{name}")
    try:
        host, port = parts.hostname or "", parts.port or USUAL_PORT
    except ValueError:
        raise GradeError(f"Give the mail server as HOST or HOST:PORT, and not as {name}.") from None
    if port == ENCRYPTED_PORT:
        return smtplib.SMTP_SSL(host, port, timeout=PATIENCE, context=ssl.create_default_context())
    server = smtplib.SMTP(host, port, "localhost", PATIENCE)
    if not is_loopback(host):
        server.starttls(context=ssl.create_default_context())  # raises if the server cannot
    return server


def _sign_in(server: smtplib.SMTP, mailing: Mailing) -> None:
    secret = Secret(f"{mailing.user} at {mailing.server}", VARIABLE)
    try:
        server.login(mailing.user, secret.obtain(f"The password of {secret.account} is needed."))
    except (smtplib.SMTPAuthenticationError, UnicodeError):
        raise GradeError(f"{mailing.server} does not accept the password. {secret.forget()}") from None
    secret.keep()


def _words(code: int, reply: bytes | str) -> str:
    return f"the server said {code} {reply.decode(errors='replace') if isinstance(reply, bytes) else reply}"
