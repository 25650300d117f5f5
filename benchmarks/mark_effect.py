"""How long the effect of a mark takes to show on the site.

    uv run python -m benchmarks.mark_effect CRAWL

It marks ten doubtful pages and takes each mark back, through the site's routes, and times each
until the pages that came in and went out are known. The crawl is as it was afterwards.
"""

import sys
import time
from statistics import median

from tests.running import owners_client


def main(location):
    site, times = owners_client(location), []
    for page in site.get("/api/review?limit=10").json["pages"]:
        for verdict in (not page["relevant"], None):
            began = time.monotonic()
            site.post("/api/marks", json={"url": page["url"], "on_topic": verdict})
            while site.get("/api/effect").json["learning"]:
                time.sleep(0.02)
            times.append(time.monotonic() - began)
    pages = site.get("/api/status").json["pages"]
    print(f"{pages:,} pages: median {median(times):.2f} s, longest {max(times):.2f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
