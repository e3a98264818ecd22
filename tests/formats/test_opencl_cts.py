import json

from tests.formats.reading import outcomes, read


def test_a_header_that_escapes_nothing_is_read():
    content = (
        '{\n\t"cmd": "C:\\cts\\test_half.exe",\n\t"args": "-x "y"",\n\t"results": {\n\t\t"a": "skip"\n\t}\n}'
    )
    assert outcomes(read(content)) == [("test_half::a", "skip")]


def test_a_name_does_not_depend_on_the_folder_or_the_order_of_keys():
    content = json.dumps({"results": {"a": "pass"}, "cmd": "/opt/cts/test_half"})
    assert outcomes(read(content)) == [("test_half::a", "pass")]
