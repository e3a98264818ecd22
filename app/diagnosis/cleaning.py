"""Takes out of a log what is not the test's own words: colours, a runner's prefixes, and quoted text."""

import re
import textwrap

_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")
# XML cannot hold the escape character, so tools spell it out, replace it or drop it.
_SPELT_ESCAPE = re.compile(
    r"(?:\[NON-XML-CHAR-0x1B\]|&?#x1[Bb];?|\\(?:x1[Bb]|u001[Bb]|033|e)|\^\[|[?\ufffd\u241b])\[[\d;]{0,20}[mK]"
    r"|\[\d[\d;]{0,20}m|\[m(?!\w)"
)
_RESET = re.compile(r"\[(?:0?0?|39|0;39;49)m\b|\[0m")
_RESET_OR_RANK = re.compile(r"\[(?:\d{0,2}m|0;39|rank)")  # one search rules out both
_PREFIXES = (
    r"[A-Z][a-z]{2} [ \d]\d \d\d:\d\d:\d\d [\w.-]+ [\w.-]+(?:\[\d+\])?: ",  # syslog
    r"\[?(?:\d{4}-\d\d-\d\dT[\d:.]{8,20}Z|(?:[A-Z][a-z]{2} \d\d )?\d\d:\d\d:\d\d(?=[] ]))\]?[ \t]?",  # CI
    r"[^\t\n]{1,200}+\t[^\t\n]{1,200}+\t\d{4}-\d\d-\d\dT[\d:.]{8,20}Z ?",  # GitHub's job and step
    r"\[\d{4}-\d\d-\d\d [\d:.]{8,20}\] |\[\d+\.\d+s\] ",
    # A logger's time stays where its level follows.
    r"(?:\d{4}-\d\d-\d\d[ T])?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:[+-]\d\d:\d\d)?(?: (?![VDIWEF-] )|$)",
    r" *From worker \d+:(?:\t| {1,4}|$)",  # Julia
    r"\[(?:rank|default)\d+\]: ?|\[\d+,\d+\]<std(?:out|err)>:",  # torchrun and mpirun
    r'#\d+ \d+\.\d+ |Step #\d+(?: - "[\w-]+")?: |\[ *\d+s\] ',  # builds of images and packages
    r"(?:\(\w+ pid=\d+\) )+",  # Ray and vLLM
    r"\d\d-\d\d [\d:.]{12} +\d+ +\d+ [VDIWEF] [\w.-]+ *: ",  # logcat
)
_PREFIX = re.compile(f"^(?:{'|'.join(_PREFIXES)})", re.MULTILINE)
# CTest's number for a test, or the name of a step, process or container. A log's first lines may have none.
_TAG = re.compile(
    r"(?:.*+\n){0,4}?(\d{1,6}:|[a-z][\w.+-]*+(?:>| ++\|)"
    r"|\[(?:c?test|build|std(?:out|err)|(?:gw|[\w.-]++:)?\d+)\]) .*\n\1\s"
)
# A mark before every line, as in a quotation.
_ALL_MARKED = re.compile(r"(>|##|[|│]) .*+(?:\n\1(?: .*+)?|\n(?=\n|\Z))++")
_PADDING = re.compile(r"(?<! ) ++$", re.MULTILINE)
_FEWEST_GAPS = 5
_BLANKS, _UNINDENTED = (" ", "\t"), re.compile(r"\n\S")
_OF_CTEST = ("UpdateCTestConfiguration", "Test project ")
_QUOTED_BY_NIX = "\n       > "
_MARGIN = re.compile(r"^(?:# \| |E {3,})", re.MULTILINE)

_RAISED = re.compile(r"\nE(?= |$)(.*)", re.MULTILINE)
_BARE_ASSERT = re.compile(r"^(?:>|   ) +(assert .*)\n(?: *[~^]+\n)?((?:E +)?AssertionError)$", re.MULTILINE)
_BARE_ERROR = re.compile(r"AssertionError(?<!: AssertionError)$", re.MULTILINE)
# pytest's summary names the test before what it raised.
_SUMMED_UP = re.compile(r"\n(?:FAILED|ERROR) (?:\[[\d.]+s\] )?\S+::.*? - (?=[\w.]+:|assert )")
_EXCEPTION = re.compile(r" +[\w.]+(?:Error|Exception)\b")
_OF_CHILD = re.compile(r"assert -?\d+ == 0\n +\+ +where .*\.(?:exitcode|returncode)$", re.MULTILINE)
_HANDLED = "\nDuring handling of the above exception"
_CAUSED = "\nThe above exception was the direct cause"
# pytest gives an exception that has no traceback without its margin.
_WITHOUT_TRACEBACK = re.compile(
    r"(?: of the following exception:|, another exception occurred:)?\n+(?=[\w.]+Error: )"
)
# With --showlocals, the variables come first.
_RAISED_AT = re.compile(r"\n\n(?:(?:\w+ += .*+\n(?: .*+\n)*+)++\n)?.+:\d+: \w+$", re.MULTILINE)
_OF_FIXTURE = ('failed on setup with "', 'failed on teardown with "')
_CASE_BEGUN, _CASE_PASSED, _CASE_SKIPPED = "[ RUN      ]", "[       OK ]", "[  SKIPPED ]"
# Catch2's names of a case and its sections, and unittest's line from a test's docstring.
_TITLE = re.compile(
    r"\n-{79}\n(?:.+\n){1,12}?-{79}(?=\n.+\n\.{79})|\n(?:FAIL|ERROR): \w+ \(.*\n.+\n-{70}(?=\n)"
)
_RULER = "-" * 70
# Python prints what a destructor raises, and goes on.
_IGNORED = re.compile(r"Exception ignored in.*\nTraceback .*\n(?: .*\n)*+.*")
# A test names its step, and leaves the line open for the verdict.
_OPEN_LINE = re.compile(r"^((?:Running|Starting|Testing) .{1,200}?\.\.\.)\.*+ ?(?=\S)", re.MULTILINE)
_EMPTY_INPUT = "FileCheck error: '<stdin>' is empty"


# Each step looks for one character first, which takes a small part of the time of looking for a word.
def plain(text: str) -> str:
    if "\x1b" in text:
        text = _ESCAPE.sub("", text)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\xa0" in text:
        text = text.replace("\xa0", " ")
    if (has_bracket := "[" in text and _RESET_OR_RANK.search(text)) and _RESET.search(text):
        text = _SPELT_ESCAPE.sub("", text)
    middle = text.find("\n", len(text) // 2) + 1  # a log's first lines may have no prefix
    if text.endswith("  \n", 0, middle):  # a terminal fills its lines
        text = _PADDING.sub("", text)
        middle = text.find("\n", len(text) // 2) + 1
    if _PREFIX.match(text) or _PREFIX.match(text, middle) or (has_bracket and "[rank" in text):
        text = _PREFIX.sub("", text)
    if text.startswith(_BLANKS) and not _UNINDENTED.search(text):  # as ninja and CI actions pass it on
        text = textwrap.dedent(text)
    if text.startswith("error: ") and _QUOTED_BY_NIX in text:
        text = text.replace(_QUOTED_BY_NIX, "\n")
    preamble = text.find("\ntest ") + 1 if text.startswith(_OF_CTEST) else 0
    if tagged := _ALL_MARKED.fullmatch(text) or _TAG.match(text, preamble):
        text = re.sub(f"(?m)^{re.escape(tagged[1])}(?: |$)", "", text)  # an editor trims an empty line
    return text


def in_place(log: str) -> str:
    """Plain, without lit's and pytest's margins, and with every line where it was."""
    return _MARGIN.sub("", plain(log.replace("\r", " ")))


def own_words(output: str) -> str:
    """FileCheck quotes its input and pytest the test's source, and those may hold any words at all."""
    if output.startswith("\n\n", output.find("\n")) and _is_double_spaced(output):
        output = output.replace("\n\n", "\n")
    if "<" in output and _EMPTY_INPUT in output and (before := output.partition(_EMPTY_INPUT)[0].strip()):
        output = before  # that only follows from what went wrong before it
    if "^" in output:
        output = output.partition("\nInput was:\n")[0]
    if "[" in output and _CASE_BEGUN in output:
        output = _without_passed_cases(output)
    if "-" in output and _RULER in output:
        output = _TITLE.sub("", f"\n{output}")[1:]
    if "..." in output:
        output = _OPEN_LINE.sub("\\1\n", output)
    if "T" in output and "Exception ignored in" in output:
        output = _IGNORED.sub("", output).strip() or output
    if "-" in output and " - " in output and "::" in output:
        output = _SUMMED_UP.sub("\n", f"\n{output}")[1:]
    if "A" in output and _BARE_ERROR.search(output):
        output = _BARE_ASSERT.sub(r"\2: \1", output)
    last = output.rfind("\nE   ") if "E" in output else -1
    if last < 0 and not output.startswith("E   "):
        return output
    # What the test printed comes after what it raised, unless that is only how a child process ended.
    end = f"{output}\n".find("\n", last + 1)
    blocks = ["\n".join(map(_raised, one.split(_CAUSED))) for one in f"\n{output[:end]}".split(_HANDLED)]
    place = _RAISED_AT.match(output, end)
    raised, printed = f"{_HANDLED}\n".join(blocks), output[place.end() if place else end :]
    if "code" in raised and _OF_CHILD.search(raised):
        return f"{printed}\n\n{raised}"
    return f"{raised}\n{printed}"


def reason_in(message: str) -> str:
    """A file's message may be a whole traceback, and pytest quotes that of a fixture."""
    if "\n" not in message:
        return message
    return own_words(message.removesuffix('"') if message.startswith(_OF_FIXTURE) else message).strip()


def _is_double_spaced(output: str) -> bool:
    """As when each carriage return of a terminal has become a line of its own."""
    gaps = output.count("\n\n")
    return gaps >= _FEWEST_GAPS and output.count("\n") - 2 * gaps <= 1


def _without_passed_cases(output: str) -> str:
    """GoogleTest's cases that pass may print the errors that they test. They stay if no case failed."""
    before, *cases = output.split(_CASE_BEGUN)
    failed = [case for case in cases if _CASE_PASSED not in case and not _was_skipped(case)]
    return _CASE_BEGUN.join([before, *failed]) + cases[-1].partition(_CASE_PASSED)[2] if failed else output


def _was_skipped(case: str) -> bool:
    """The last case is followed by the lists of all that were skipped and all that failed."""
    said, skipped, _ = case.partition(_CASE_SKIPPED)
    return bool(skipped) and "[  FAILED  ]" not in said


def _raised(block: str) -> str:
    """pytest indents each exception as deeply as the line that raised it."""
    if "\nE " not in block and (start := _WITHOUT_TRACEBACK.match(block)):
        return block[start.end() :]
    lines: list[str] = []
    margin = ""
    for line in _RAISED.findall(block):
        if not lines or (line.strip() and not line.startswith(margin)) or _EXCEPTION.match(line):
            margin = line[: len(line) - len(line.lstrip())]
        lines.append(line.removeprefix(margin))
    return "\n".join(lines)


def without_handled(output: str) -> str:
    """An exception that was being handled when another was raised is not what ended the test."""
    return output[output.rfind(_HANDLED) + 1 :] if "D" in output else output
