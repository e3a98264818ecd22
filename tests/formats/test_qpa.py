from tests.formats.reading import durations, outcomes, read, statuses


def case(word, text="", body=""):
    return (
        f"#beginTestCaseResult dEQP-VK.{word}\n<TestCaseResult>\n{body}"
        ' <Number Name="TestDuration" Tag="Time" Unit="us">250000</Number>\n'
        f' <Result StatusCode="{word}">{text}</Result>\n</TestCaseResult>\n\n#endTestCaseResult\n\n'
    )


def test_statuses_messages_and_device():
    wanted = {"Pass": "pass", "QualityWarning": "pass", "NotSupported": "skip", "Fail": "fail"}
    wanted |= {"InternalError": "error", "DeviceLost": "crash"}
    cases = "".join(case(word, "a &lt; b") for word in wanted)
    report = read(f"#sessionInfo deviceName Some GPU\n#beginSession\n{cases}#endSession\n")
    assert (statuses(report), durations(report)) == (list(wanted.values()), [0.25] * 6)
    assert [report.messages.get(row) for row in range(4)] == [None, "QualityWarning: a < b", "a < b", "a < b"]
    assert (report.device, report.cut_short) == ("Some GPU", False)


def test_a_log_is_text_without_markup_or_images():
    body = ' <Text>got &amp;x</Text>\n <Image Name="a">\niVBOR\n</Image>\n <Number Name="Diff">3</Number>\n'
    assert read(case("Fail", "Too far", body)).logs == {0: "got &x\nDiff: 3\nToo far"}


def test_the_case_that_was_running_is_a_crash():
    report = read(f"{case('Pass')}#beginTestCaseResult last\n <Text>mapping</Text>\n <Te")
    assert (outcomes(report), report.cut_short) == ([("dEQP-VK.Pass", "pass"), ("last", "crash")], True)


def test_sessions_that_follow_a_crash_are_read_too():
    crashed = "#beginTestCaseResult a\n#terminateTestCaseResult Timeout\n#beginTestCaseResult b\n<Te\n"
    report = read(f"{crashed}#beginSession\n{case('Pass')}#endSession\n")
    assert (statuses(report), report.cut_short) == (["timeout", "crash", "pass"], False)
