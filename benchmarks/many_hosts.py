"""CPU time for a page, over all of a crawl's processes, with 200 seeds' sites and with 2,000.

    uv run python -m benchmarks.many_hosts [PAGES]

Each crawl is of the generated web, with a seed on every host, the words of one subject, and
default settings but for the budget. It is run for 2,000 pages, and then timed for so many more. The
time of a run that fetches nothing is taken off.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import generated
from tests.running import environment


def children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(hosts, pages):
    generated.HOSTS = hosts
    proxy = generated.Proxy()
    # A host's seed is on the subject for one host in ten.
    seeds = [generated.url(generated.SUBJECTS * (hosts + n) + n % 10) for n in range(hosts)]
    words = [language.words[3000:3050:10] for language in generated.LANGUAGES]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "seeds.txt").write_text("\n".join(seeds))
        command = [sys.executable, "-m", "topic_crawler", "crawl", "--out", f"{folder}/crawl"]
        command += ["--seeds", f"{folder}/seeds.txt", "--keywords", ",".join(words[0] + words[1])]

        def run(budget):
            before, began = children_cpu(), time.monotonic()
            limit, variables = ["--max-pages", str(budget)], environment(proxy.address)
            subprocess.run(command + limit, env=variables, check=True, capture_output=True)
            return children_cpu() - before, time.monotonic() - began

        run(2000)
        (idle, _), (cpu, seconds) = run(2000), run(2000 + pages)
    print(f"{hosts:,} hosts: {1000 * (cpu - idle) / pages:.1f} ms a page, in {seconds:.0f} s")


def main(pages=1500):
    for hosts in (200, 2000):
        measure(hosts, int(pages))


if __name__ == "__main__":
    main(*sys.argv[1:])
