"""Results as JUnit XML, one test for each check, for a CI system to show."""

import re
from xml.etree.ElementTree import Element, SubElement, tostring

from grader.record.rows import Row

NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def junit_xml(rows: list[Row]) -> bytes:
    suites = Element("testsuites")
    for row in rows:
        suite = SubElement(suites, "testsuite", name=row.file)
        for check in row.checks:
            case = SubElement(suite, "testcase", classname=f"{row.student}.{row.assignment}", name=check.id)
            if not check.passed:
                SubElement(case, "skipped" if check.undecided else "failure", message=check.message)
        if not row.checks:
            case = SubElement(suite, "testcase", classname=row.student, name=row.status)
            SubElement(case, "error", message=row.message)
        suite.set("tests", str(len(suite)))
        for total, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
            suite.set(total, str(len(suite.findall(f"*/{tag}"))))
    return NOT_XML.sub("", tostring(suites, "unicode")).encode()
