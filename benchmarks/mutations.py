"""Breaks each main part on purpose, in a copy of the project, and shows that a test notices.

uv run python -m benchmarks.mutations [PART ...]
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parent.parent
# For each part: a file, code in it, what breaks that code, and the tests to try.
BREAKS = {
    "priority": (
        "store/leases.py",
        "ORDER BY score DESC, found",
        "ORDER BY found",
        "store/test_store.py",
    ),
    "hits": ("model/cycle.py", "hubs=hubs[", "hubs=0 * hubs[", "frontier/test_rules.py"),
    "bloom": (
        "frontier/fetched_pages.py",
        "self.bloom.add(urls.key(url))",
        "del url",
        "crawl/test_focus.py",
    ),
    "simhash": (
        "crawl/pipelines.py",
        "raise DropItem(",
        "DropItem(",
        "crawl/test_user_code.py::test_each_of_our_pipelines_keeps_its_pages_from_the_users",
    ),
    "robots": (
        "fetch/robots.py",
        "if not rules.allows(url)",
        "if False",
        "crawl/test_politeness.py",
    ),
    "delay": (
        "fetch/throttle.py",
        "while self.delay(host)",
        "while False",
        "crawl/test_politeness.py",
    ),
    "resume": (
        "frontier/opening.py",
        "if not store.db.shared",
        "if False",
        "crawl/test_stopping.py::test_resume_takes_back_the_leases_of_a_killed_run_at_once",
    ),
}


def first_failure(file, code, broken, tests):
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, "project")
        shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "crawls"))
        path = copy / "topic_crawler" / file
        source = path.read_text("utf-8")
        if code not in source:
            sys.exit(f"{file} no longer has `{code}`.")
        path.write_text(source.replace(code, broken), "utf-8")
        command = [sys.executable, "-m", "pytest", "-xq", "-n0", "--tb=no", f"tests/{tests}"]
        environment = os.environ | {"PYTHONPATH": str(copy)}
        said = subprocess.run(command, cwd=copy, env=environment, capture_output=True, text=True)
    return next((line.split()[1] for line in said.stdout.splitlines() if "FAILED" in line), None)


def main(*parts):
    failures = {part: first_failure(*BREAKS[part]) for part in parts or BREAKS}
    for part, failure in failures.items():
        print(f"{part}: {failure or 'NO TEST NOTICED'}")
    sys.exit(not all(failures.values()))


if __name__ == "__main__":
    main(*sys.argv[1:])
