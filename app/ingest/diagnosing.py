"""Which of a report's results are diagnosed, and from what."""

from collections.abc import Iterable
from functools import cache

import numpy as np

from app.diagnosis.assistant import Diagnoser
from app.diagnosis.failures import Category, Diagnosis, diagnose
from app.domain.dtypes import UNTYPED
from app.domain.status import BY_CODE, CODE, FAILING, Status
from app.formats.report import Report


def diagnose_failures(report: Report, diagnoser: Diagnoser) -> dict[int, Diagnosis]:
    found, told, diagnose_once = {}, {}, cache(diagnose)
    for row in _rows_with(report, FAILING):
        status = BY_CODE[report.statuses[row]]
        if row in report.logs or row in report.messages:
            told[row] = report.failure(row, status)
        else:  # a broken driver can fail a million tests without a word, and those are all alike
            found[row] = diagnose_once(status, "", "", "")
    diagnoses = diagnoser.diagnose(list(told.values()))
    return found | dict(zip(told, diagnoses, strict=True)) | _diagnose_failed_tries(report)


def _diagnose_failed_tries(report: Report) -> dict[int, Diagnosis]:
    """Of flaky tests, for the gate to know how they fail. A log may be of the try that passed."""
    found = {}
    for row in _rows_with(report, [Status.FLAKY]):
        failure = report.failure(row, Status.FAIL)
        if failure.log or failure.message:
            diagnosis = diagnose(*failure)
            if failure.message or diagnosis.category is not Category.OTHER:
                found[row] = diagnosis._replace(type_tag=UNTYPED)
    return found


def _rows_with(report: Report, statuses: Iterable[Status]) -> list[int]:
    codes = np.frombuffer(report.statuses, np.uint8)
    present = [CODE[status] for status in statuses if CODE[status] in report.statuses]
    return sorted(row for code in present for row in np.flatnonzero(codes == code).tolist())
