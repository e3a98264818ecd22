"""The lit config and test format of a bare folder. This runs inside lit."""

import copy
import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lit.formats import ShTest

from workers.runners.run_lines import RunLines

SUFFIXES = (".cpp", ".c", ".cu", ".hip", ".cl", ".mlir", ".ll", ".test", ".py")


def configure(config: Any, settings_file: str) -> None:
    settings = json.loads(Path(settings_file).read_bytes())
    config.name = settings["name"]
    config.test_source_root = settings["folder"]
    config.test_format = BareTest()
    config.suffixes = SUFFIXES
    config.excludes = ["Inputs", "__pycache__"]
    config.available_features = settings["features"]
    config.substitutions = [tuple(pair) for pair in settings["substitutions"]]
    config.own_substitutions = settings["own_substitutions"]
    config.recursiveExpansionLimit = 10
    config.environment |= {**settings["default_variables"], **os.environ}
    config.environment["PATH"] += os.pathsep + settings["stand_ins"]
    config.by_suffix = settings["by_suffix"]
    # What the lit.local.cfg files in folders taken from sycl/test-e2e and MLIR read or extend.
    config.required_features, config.unsupported_features = settings["required"], []
    config.enable_rocm_runner = config.enable_cuda_runner = True
    config.rocm_test_chipset = settings["chipset"]


class BareTest(ShTest):  # type: ignore[misc]
    """A ShTest that is unsupported, not failed, when something that its RUN lines use is missing."""

    def getTestsForPath(self, suite: Any, path_in_suite: Any, *configs: Any) -> Iterator[Any]:
        for test in super().getTestsForPath(suite, path_in_suite, *configs):
            if RunLines.read(Path(test.getSourcePath())).commands:
                yield test

    def execute(self, test: Any, lit_config: Any) -> Any:
        source = Path(test.getSourcePath())
        config = test.config = copy.copy(test.config)
        # The first to match wins: the user's, the language's, then the general ones.
        config.substitutions = [
            *map(tuple, config.own_substitutions + config.by_suffix.get(source.suffix, [])),
            *config.substitutions,
        ]

        lines = RunLines.read(source).given(config.available_features, config.own_substitutions)
        absent = [
            name for name in lines.programs() if not shutil.which(name, path=config.environment["PATH"])
        ]
        test.requires = list(dict.fromkeys([*config.required_features, *lines.needed_features(), *absent]))
        test.unsupported = list(config.unsupported_features)
        result = super().execute(test, lit_config)
        # A feature that the test also asks for itself would be named twice.
        start, colon, missing = result.output.partition("unavailable features: ")
        if result.code.name == "UNSUPPORTED" and colon:
            result.output = start + colon + ", ".join(dict.fromkeys(missing.split(", ")))
        return result
