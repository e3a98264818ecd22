from argparse import ArgumentParser

from benchmarks.harness import fresh_service, yardstick
from benchmarks.scenarios import SCENARIOS

parser = ArgumentParser("python -m benchmarks", description="Needs Linux, and an otherwise idle machine.")
parser.add_argument("names", nargs="*", metavar="SCENARIO", help=f"of {', '.join(SCENARIOS)}; by default all")
parser.add_argument("--postgresql", metavar="URL", help="a server to make databases on; by default SQLite")
arguments = parser.parse_args()
if unknown := set(arguments.names) - set(SCENARIOS):
    parser.error(f"there is no scenario {unknown.pop()}")

print(f"yardstick: {yardstick() * 1000:.0f} ms")
for name in arguments.names or SCENARIOS:
    print(f"{name}: {SCENARIOS[name].__doc__}", flush=True)
    with fresh_service(arguments.postgresql) as bench:
        SCENARIOS[name](bench)
