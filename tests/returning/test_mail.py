"""`grade mail`, against a mail server on this machine."""

import socket
from email import message_from_bytes, policy

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from grader import cli
from grader.returning import smtp
from support import grade
from terms import Instructor, essay

ROSTER = """Username,Name,Email
abe,阿部 純,abe@example.edu
kim,Kim Min,kim@example.edu
ono,Ono Yui,ono@example.edu
roe,Roe Di,
poe,Poe Ed,twins@example.edu
doe,Doe Fay,Twins@example.edu
"""


class Inbox:
    def __init__(self):
        self.mails, self.refuses = [], set()

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.refuses:
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.mails.append((envelope.rcpt_tos, message_from_bytes(envelope.content, policy=policy.default)))
        return "250 OK"

    def readers(self):
        return [to for (to,), _ in self.mails]


@pytest.fixture
def inbox():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def authenticate(server, session, envelope, mechanism, given):
        return AuthResult(success=given.password == b"secret", handled=False)

    inbox = Inbox()
    inbox.options = ["--server", f"127.0.0.1:{port}", "--from", "Tess <tess@example.edu>"]
    controller = Controller(
        inbox, "127.0.0.1", port, server_hostname="localhost", authenticator=authenticate, auth_require_tls=False
    )
    controller.start()
    yield inbox
    controller.stop()


@pytest.fixture
def instructor(tmp_path):
    instructor = Instructor(tmp_path, ["hw1"])
    work = {"abe": 10, "kim": 6, "ono": essay("because"), "roe": 5, "poe": 4, "doe": 3}
    instructor.put({f"s/{name}/hw1.ipynb": each for name, each in work.items()} | {"roster.csv": ROSTER.encode()})
    instructor.grade("s", roster="roster.csv")
    return instructor


def mail(instructor, *options):
    return cli.run(["mail", "--results", str(instructor.out), *options])


def test_each_student_gets_their_own_once(instructor, inbox):
    instructor.mark(instructor.counted()["kim"], comment="Bcc: all@example.edu\n.\nLook again.")
    trial = grade("mail", *inbox.options, "--trial", cwd=instructor.folder).stdout
    assert "Kim Min <kim@example.edu>: 6 / 10" in trial and inbox.readers() == ["tess@example.edu"]
    for line in ("Ono Yui: review", "Roe Di: no address", "Poe Ed: no address", "Doe Fay: no address"):
        assert line in trial
    assert "Sent 2." in grade("mail", "--yes", cwd=instructor.folder).stdout
    (_, abes), (to, kims) = inbox.mails[1:]
    assert (
        to == ["kim@example.edu"]
        and kims["Subject"] == "Your feedback for hw1"
        and "阿部" in abes.get_body().get_content()
    )
    assert "hw1: 6 / 10" in kims.get_body().get_content() and "Look again." in kims.get_body().get_content()
    (page,) = (each.get_payload(decode=True).decode() for each in kims.iter_attachments())
    assert "Kim Min" in page and "阿部" not in page
    instructor.mark(instructor.counted()["abe"], score=9)
    assert mail(instructor, "--yes") == mail(instructor, "--yes") == 0
    assert inbox.readers()[3:] == ["abe@example.edu"]


def test_a_refused_address_stops_no_other_and_is_tried_again(instructor, inbox, capsys):
    inbox.refuses = {"abe@example.edu"}
    assert mail(instructor, *inbox.options, "--yes") == 2 and "550 No such user" in capsys.readouterr().out
    inbox.refuses = set()
    assert mail(instructor, "--yes") == 0 and inbox.readers() == ["kim@example.edu", "abe@example.edu"]


def test_a_renamed_assignment_is_not_mailed_again(instructor, inbox):
    mail(instructor, *inbox.options, "--yes")
    (instructor.folder / "reference/hw1").rename(instructor.folder / "reference/week1")
    instructor.grade()
    assert mail(instructor, "--yes") == 0 and len(inbox.readers()) == 2


def test_a_trial_to_a_refused_address_says_so(instructor, inbox):
    inbox.refuses = {"tess@example.edu"}
    assert "550 No such user" in grade("mail", *inbox.options, "--trial", cwd=instructor.folder, status=2).stderr


@pytest.mark.filterwarnings("ignore:Session.login_data")
def test_nothing_goes_without_a_yes_a_password_or_encryption(instructor, inbox, monkeypatch, capsys):
    monkeypatch.setattr("click.confirm", lambda question: False)
    assert mail(instructor, *inbox.options) == 0
    monkeypatch.setenv("GRADE_MAIL_PASSWORD", "wrong")
    assert mail(instructor, *inbox.options, "--user", "tess", "--yes") == 2
    monkeypatch.setenv("GRADE_MAIL_PASSWORD", "secret")
    with monkeypatch.context() as patch:
        patch.setattr(smtp, "is_loopback", lambda host: False)
        assert mail(instructor, *inbox.options, "--user", "tess", "--yes") == 2
    said = capsys.readouterr().err
    assert "does not accept the password" in said and "STARTTLS" in said and not inbox.mails
    assert mail(instructor, *inbox.options, "--user", "tess", "--yes") == 0 and len(inbox.mails) == 2
    assert not [path for path in instructor.out.rglob("*.sqlite") if b'"secret' in path.read_bytes()]
