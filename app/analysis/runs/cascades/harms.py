"""What a failure's cause and log say of the state that the test met, or left behind."""

import re
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from app.diagnosis.failures import Category, says_nothing


class Harm(Enum):
    FAULT = auto()  # it outlasts the test by its nature: the context or the device is lost
    NO_MEMORY = auto()
    HANG = auto()
    REFUSAL = auto()  # a runtime or library gave an error, as they all do on a lost context
    NO_DEVICE = auto()  # it may follow from another test's fault, but no test is blamed for meeting it


class Symptom(NamedTuple):
    signature: str
    category: Category
    harm: Harm | None = None
    # A lost CUDA or HIP context answers every call with the error that ended it, so two are two processes.
    kernel_fault: str | None = None
    is_its_own: bool = False  # no state that an earlier test left can explain it

    def is_like(self, other: "Symptom") -> bool:
        return (self.harm, self.kernel_fault) == (other.harm, other.kernel_fault)

    @property
    def may_be_poison(self) -> bool:
        """It names no harm to the device, but state that tests share could cause it."""
        if self.harm or self.is_its_own or self.category is Category.WRONG_VALUES:
            return False
        return self.category is Category.CRASH or not says_nothing(self.signature)


_BY_CATEGORY = {
    Category.GPU_FAULT: Harm.FAULT,
    Category.OUT_OF_MEMORY: Harm.NO_MEMORY,
    Category.TIMEOUT: Harm.HANG,
}
_OF_THE_TEST_ITSELF = (Category.COMPILE_ERROR, Category.FILECHECK, Category.MISSING_TOOL)
_KERNEL_FAULT = re.compile(
    r"(?i)(?P<assertion>device-side assert|error_?assert)|(?P<alignment>misaligned)"
    r"|(?P<address>illegal[ _]?(?:memory access|address))|(?P<instruction>illegal[ _]?instruction)"
)
_UNSUPPORTED = re.compile(
    r"(?i)not[ _]?(?:supported|implemented|present)|unsupported|no kernel image|no[ _]?binary"
    r"|invalid[ _]?(?:device[ _]?function|configuration|argument|value|work)"
    r"|too many resources|launch_?out_?of_?resources"
)
_NO_DEVICE = re.compile(
    r"(?i)no[ _]?device|\bno \S+(?: \S+)? (?:device|gpu)|\bno gpu|devices?_?unavailable|busy or unavailable"
    r"|(?:device|platform)[ _]not[ _](?:found|available)|driver initialization failed"
    r"|(?:VK|ZE_RESULT)_ERROR_(?:INITIALIZATION_FAILED|UNINITIALIZED)"
    r"|insufficient[ _]?driver|driver version is insufficient"
)
_REFUSAL = re.compile(
    r"\b(?:CUDA|HIP|cuda|hip) ?(?:[Rr]untime ?|[Dd]river ?)?(?:[Ee]rror|ERROR|failure)|\[(?:CUDA|HIP)\]"
    r"|(?:CUDA|HIP)_ERROR|CudaAPIError|CommandBuffer(?:Callback)?Error"
    r"|\b(?:cuda|hip)Success|\b(?:CUDA|CL|VK|ZE_RESULT|UR_RESULT)_SUCCESS"
    r"|\b(?:cuda|hip|cl|vk|ze)[A-Z]\w+\(|(?i:\b(?:cu|hip|roc|mi|hsa)[a-z]*_status_)"
    r"|\bCUFFT_[A-Z]|\bnccl(?:Unhandled|Internal)|\b(?:VK|UR_RESULT|ZE_RESULT|PI)_ERROR_"
    r"|OUT_OF_RESOURCES|CL_EXEC_STATUS_ERROR|INVALID_(?:COMMAND_QUEUE|CONTEXT)"
    r"|(?i:(?:stream|graph) (?:is )?captur|context is destroyed)"
)

_PYTHON_FRAME = re.compile(r'^(\S+\.py:\d+): (?!\w*Warning)|^ *File ("[^"\n]+", line \d+)', re.MULTILINE)
_SOURCE_LINE = re.compile(r"(?<![\w./-])[\w./-]+\.(?:c|cc|cpp|cxx|cu|cuh|h|hpp|hip)(?::| line=|\()\d+")
# Python's tracebacks quote code that did not fail too.
_PYTHON_CALLS = re.compile(r"^>.*|[:,] in \w+$", re.MULTILINE)
_PREPARING = re.compile(
    r"failed on setup|\b[sS]etUp\b|fixture's constructor|manual_seed|empty_cache|mem_get_info|reset_peak"
    r"|\b(?:cuda|hip)(?:Malloc|SetDevice|StreamCreate|MemGetInfo)|\b(?:cl|vk\.?)[cC]reate|\bzeMemAlloc"
)


@lru_cache(4096)
def symptom_of(signature: str, category: str) -> Symptom:
    symptom = Symptom(signature, Category(category))
    if harm := _BY_CATEGORY.get(symptom.category):
        fault = _KERNEL_FAULT.search(signature) if harm is Harm.FAULT else None
        return symptom._replace(harm=harm, kernel_fault=fault.lastgroup if fault else None)
    if symptom.category in _OF_THE_TEST_ITSELF or _UNSUPPORTED.search(signature):
        return symptom._replace(is_its_own=True)
    if _NO_DEVICE.search(signature):
        return symptom._replace(harm=Harm.NO_DEVICE)
    return symptom._replace(harm=Harm.REFUSAL) if _REFUSAL.search(signature) else symptom


def place_of(log: str) -> str | None:
    """The line of source at which the error came up."""
    if frames := _PYTHON_FRAME.findall(log):
        return "".join(frames[-1])
    return found[0] if (found := _SOURCE_LINE.search(log)) else None


def was_preparing(message: str, log: str) -> bool:
    """Whether it failed in setting up, or in a call that comes before a test has launched anything."""
    calls = "\n".join(_PYTHON_CALLS.findall(log)) if _PYTHON_FRAME.search(log) else log
    return _PREPARING.search(f"{message}\n{calls}") is not None
