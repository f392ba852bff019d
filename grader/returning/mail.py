"""`grade mail`: send each student their own feedback, to their address on the roster."""

import re
from collections import defaultdict
from dataclasses import dataclass
from email.message import EmailMessage
from email.utils import formatdate, make_msgid, parseaddr

from grader.batch.enrolment import open_roster
from grader.errors import GradeError
from grader.gradebook.scale import page_of, scaled
from grader.pages.publish import publish
from grader.pages.terminal import with_progress
from grader.record.database import Record
from grader.record.exchanges import Mailing, Sent, mail_key
from grader.record.rows import Row
from grader.record.term import RosterFile
from grader.returning.sending import about_page, alone, excerpt, is_agreed, say, stamp_of
from grader.returning.smtp import Undelivered, connected
from grader.sheets.match import pair
from grader.sheets.sheet import Person, Sheet
from grader.words.language import gettext, speaking

ADDRESS = re.compile(r"[\w.!#$%&'*+/=?^`{|}~-]+@[\w-]+(\.[\w-]+)+", re.ASCII)


@dataclass
class Letter:
    person: Person
    row: Row
    address: str

    @property
    def key(self) -> str:
        return mail_key(self.row.assignment, self.address)


@dataclass
class Mail:
    record: Record
    roster: RosterFile | None  # else the record's
    assignment: str | None

    def run(self, stated: dict[str, str | None], *, trial: bool, yes: bool) -> bool:
        """`stated` has those fields of a `Mailing` that were given now. Returns whether all went as it was shown."""
        with alone(self.record):
            self.mailing = self._mailing(stated)
            letters = self._plan()
            if not letters:
                say("There is nothing to send.")
                return True
            if trial:
                own = parseaddr(self.mailing.sender)[1]
                with connected(self.mailing) as send:
                    send(self._message(letters[0], own))
                self._keep("", self.mailing)
                say(f"The mail for {letters[0].person.label} went to {own} alone, as a trial.")
                return True
            return not is_agreed(f"Send {len(letters)} from {self.mailing.sender}?", yes=yes) or self._send(letters)

    def _mailing(self, stated: dict[str, str | None]) -> Mailing:
        with self.record.transaction() as transaction:
            last = transaction.kept(Mailing).get("", Mailing("", ""))
        server, sender = stated["server"] or last.server, stated["sender"] or last.sender
        if not server or not sender:
            raise GradeError("Name your mail server and address once, with --server HOST:PORT and --from ADDRESS.")
        if not ADDRESS.fullmatch(parseaddr(sender)[1]) or not sender.isprintable():
            raise GradeError(f"{sender!r} is not a mail address.")
        user = stated["user"] or (last.user if server == last.server else "")
        return Mailing(server, sender, user, self.roster or last.roster)

    def _plan(self) -> list[Letter]:
        """Shows what it would send, and who is left out."""
        rows = [row for row in publish(self.record).submissions if row.counted and row.assignment]
        with self.record.transaction() as transaction:
            term, sent, notices = transaction.load(), transaction.kept(Sent), list[str]()
            roster = open_roster(self.mailing.roster, self.record, term, notices)
        if roster is None:
            raise GradeError("The addresses come from a roster. Name one with --roster.")
        names = sorted({row.assignment for row in rows})
        if self.assignment not in (None, *names):
            raise GradeError(f"There are results for {', '.join(names)}. Choose one with --assignment.")
        self.language, addresses, letters = term.settings.language, _addresses(roster.sheet), []
        say(*notices)
        for name in [self.assignment] if self.assignment else names:
            paired, strays = pair(roster.sheet, [row for row in rows if row.assignment == name])
            left, ready = [f"{row.shown_name}: not on the roster" for row in strays], []
            for person, row in sorted(paired.items(), key=lambda each: each[0].line):
                if reason := row.why_no_score or (
                    "" if person in addresses else "no address of their own on the roster"
                ):
                    left.append(f"{person.label}: {reason}")
                else:
                    ready.append(Letter(person, row, addresses[person]))
            unsent = [each for each in ready if sent.get(each.key, Sent()).stamp != stamp_of(each.row)]
            say(f"{name}: {len(unsent)} to send, and {len(ready) - len(unsent)} sent before")
            for each in unsent:
                say(f"  {each.person.names[0]} <{each.address}>: {scaled(each.row)}{excerpt(each.row.comment)}")
            say(*(f"  Not sent: {line}" for line in left))
            letters += unsent
        return letters

    def _send(self, letters: list[Letter]) -> bool:
        faults = []
        with connected(self.mailing) as send:
            self._keep("", self.mailing)
            for letter in with_progress(letters, len(letters), "Sending"):
                try:
                    send(self._message(letter, letter.address))
                except Undelivered as fault:
                    faults.append(f"Not sent: {letter.person.label}: {fault}")
                else:
                    self._keep(letter.key, Sent(stamp=stamp_of(letter.row)))
        say(*faults, f"Sent {len(letters) - len(faults)}.")
        return not faults

    def _keep(self, key: str, value: Sent | Mailing) -> None:
        with self.record.transaction() as transaction:
            transaction.keep(key, value)

    def _message(self, letter: Letter, to: str) -> EmailMessage:
        row, message = letter.row, EmailMessage()
        with speaking(self.language):
            message["Subject"] = gettext("Your feedback for {assignment}").format(assignment=row.assignment)
            parts = [letter.person.names[0], f"{row.assignment}: {scaled(row)}", row.comment, about_page()]
        message["From"], message["To"], message["Date"] = self.mailing.sender, to, formatdate(localtime=True)
        message["Message-ID"] = make_msgid(domain=parseaddr(self.mailing.sender)[1].partition("@")[2])
        message.set_content("\n\n".join(filter(None, parts)), cte="quoted-printable")
        page = page_of(row, self.record.folder, scaled(row))
        message.add_attachment(page, "text", "html", filename=f"{row.assignment}-feedback.html")
        return message


def _addresses(sheet: Sheet) -> dict[Person, str]:
    """Of those who have one that nobody else has. A login serves only where there is no column of addresses."""
    columns, holders = sheet.columns("address"), defaultdict(list)
    for person in sheet.people:
        cells = sheet.cells(person.line, columns) if columns else person.ids
        for address in [each for each in (cell.removeprefix("mailto:") for cell in cells) if ADDRESS.fullmatch(each)][
            :1
        ]:
            holders[address.lower()].append((person, address))
    if not holders:
        raise GradeError(f"{sheet.table.name} has no mail addresses. Name a roster with a column titled Email.")
    return dict(each[0] for each in holders.values() if len(each) == 1)
