"""Checks that a run has what earlier runs had, and a crawl cannot save: secrets and code.

Without them it would replace members' pages by teasers, or keep pages that the code never saw.
"""

import shlex

from topic_crawler import urls
from topic_crawler.errors import CrawlError
from topic_crawler.fetch.headers import COOKIE_FILE, PASSWORD, RequestHeaders
from topic_crawler.inputs.job import Job
from topic_crawler.state.setup import Setup
from topic_crawler.store.records import Host
from topic_crawler.store.store import Store
from topic_crawler.store.upgrades import UNKNOWN_CODE

_NEW_PAGES = 1000
_SETTINGS = {"pipeline": "ITEM_PIPELINES", "middleware": "SPIDER_MIDDLEWARES"}


def check_code(store: Store, saved: Setup, job: Job) -> None:
    missing = [name for name in saved.user_code if name not in job.user_code]
    if not missing or "code" in job.arguments.forget:
        return
    if missing == [UNKNOWN_CODE] and job.user_code:
        return
    how = f"name it again with -s {_SETTINGS.get(missing[0].split()[0])}=..."
    if missing[0] == UNKNOWN_CODE:
        how = "run it with that spider or pipeline again"
    elif missing[0].startswith("spider "):
        place = f"{'store' if store.db.shared else 'out'}={shlex.quote(store.db.location)}"
        refresh = f" -a refresh={job.arguments.refresh or _NEW_PAGES}"
        words = f"-a {place}{refresh * (job.arguments.refresh is not None)}"
        name = shlex.quote(missing[0].removeprefix("spider "))
        how = f"run `scrapy crawl {name} {words}`, or the same with `scrapy runspider`"
    raise CrawlError(
        f"This crawl was made with your {missing[0]}: {how}; "
        "to go on without it, give --forget code."
    )


def _lacking(host: Host, given: set[str]) -> set[str]:
    """A cookie file and a Cookie header stand in for each other."""
    cookies = {COOKIE_FILE, "Cookie"}
    return set(host.secrets.split()) - given - (cookies if given & cookies else set())


def hosts_without_secrets(store: Store, setup: Setup, job: Job) -> tuple[list[Host], str]:
    """Those whose pages came with a secret that this run lacks, and a sentence on them.

    Raises `CrawlError` if that leaves none of the seeds' hosts.
    """
    if "secrets" in job.arguments.forget:
        store.hosts.forget_secrets()
    scope = setup.scope()
    headers = RequestHeaders(job.default_headers, setup.arguments, job.logins, lambda: scope)
    lacking = [
        (host, sorted(missing))
        for host in store.hosts.with_secrets()
        if (missing := _lacking(host, headers.secret_names(f"https://{host.name}/")))
    ]
    if not lacking:
        return [], ""
    hosts, (first, names) = [host for host, _ in lacking], lacking[0]
    what, option = f"the header {names[0]}", "--headers"
    if names[0] == PASSWORD:
        what, option = "a password", "--seeds"
    others = f" and {len(hosts) - 1:,} more" * (len(hosts) > 1)
    remark = (
        f"Pages of {first.name}{others} were fetched with {what}, which is never saved: "
        f"give {option} again, or from cron put it in a private topic file and give --topic FILE; "
        "to go on without it, give --forget secrets."
    )
    if names[0] == COOKIE_FILE:
        remark = (
            f"Pages of {first.name}{others} were fetched with cookies that have expired or left "
            f"{setup.arguments.cookies or 'the file'}: export them again; "
            "to go on without them, give --forget secrets."
        )
    seeded = {urls.host(origin) for origin in setup.seed_origins}
    left = seeded & store.hosts.names_with_pages() - {host.name for host in hosts}
    if not left or (store.db.shared and store.is_running()):  # a pause would stop other workers
        raise CrawlError(remark)
    return hosts, f"{remark} This run leaves them alone."
