"""Writes checks as JUnit test cases, which CI servers display."""

from collections import Counter
from collections.abc import Collection, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from reportgen.deliver.build_status import BuildStatus, check_label, one_line

JUNIT_MARK = b'<testsuites name="reportgen"'


def junit(builds: Sequence[BuildStatus], failing: Collection[str]) -> bytes:
    """Return the XML, with a suite for each spec. A check whose status is among `failing` is a failed test."""
    root = Element("testsuites", name="reportgen")
    root.extend([_suite(build, failing) for build in builds])
    for parent in (root, *root):
        totals = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
        parent.attrib |= {total: str(len(parent.findall(f".//{tag}"))) for total, tag in totals.items()}
    indent(root)
    return bytes(tostring(root, "utf-8", xml_declaration=True)) + b"\n"


def _suite(build: BuildStatus, failing: Collection[str]) -> Element:
    name = one_line(build.name)
    suite, checks = Element("testsuite", name=name), build.built.results.checks if build.built else []
    if build.failure or not checks:  # an empty suite would read as no tests found
        case = SubElement(suite, "testcase", classname=name, name="build")
        if reasons := [*map(one_line, build.reasons)]:
            SubElement(case, "error", message=reasons[0]).text = "\n".join(reasons)
    labels = Counter(map(check_label, checks))
    for check in checks:
        label = check_label(check)
        if labels[label] > 1 and check.evaluation:  # GitLab shows only one case of each name
            label += f" in {check.evaluation}"
        case = SubElement(suite, "testcase", classname=name, name=one_line(label))
        text = one_line(check.text)
        if check.status in failing:
            SubElement(case, "failure", type=check.status, message=text).text = text
        elif check.status == "waived" and check.waiver:
            SubElement(case, "skipped", message=f"{text} {one_line(check.waiver.reason)}")
        else:
            SubElement(case, "system-out").text = f"{check.status}: {text}"
    if build.built and build.built.results.advice:  # advice is no test case, since it never fails a build
        results = build.built.results
        remarks = [f"{remark.status}: {one_line(remark.text)}" for remark in results.remarks if remark.advisory]
        SubElement(suite, "system-out").text = "\n".join([results.advice_sentence, *remarks])
    return suite
