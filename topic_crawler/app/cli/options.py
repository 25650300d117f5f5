"""Every subcommand and option. It uses argparse and nothing heavy, so that `--help` is instant."""

import argparse
from collections.abc import Iterable, Sequence
from dataclasses import fields
from typing import Any, NoReturn

from topic_crawler.arguments import Arguments
from topic_crawler.errors import CrawlError, unknown

FORMATS = ("jsonl", "csv", "parquet", "warc", "graphml", "seeds", "documents", "markdown", "chunks")
TOPIC_ARGUMENTS = (
    "seeds",
    "keywords",
    "about",
    "not_about",
    "positives",
    "negatives",
    "dewey",
    "model",
    "dictionary",
    "threshold",
    "topic",
)
EVALUATED_ARGUMENTS = ("advisor", "advisor_model", "advisor_budget", "lists", "delay")
_COMMON = ("seeds", "whole", "keywords", "about", "out", "max_pages", "allowed_domains", "delay")
_IMPORTED_TOPIC = (*TOPIC_ARGUMENTS, "whole")
_IMPORTED_PAGES = (
    "languages allowed_domains blocked_domains allow deny selector fields documents lists raw "
    "dedup keep copies max_bytes"
).split()
# By the first argument of each
_GROUPS = {
    "not_about": "more about the topic",
    "store": "the run",
    "advisor": "outside help",
    "languages": "scope",
    "domain_hosts": "requests",
    "selector": "what is stored",
    "max_bytes": "limits",
}


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, **settings)

    def error(self, message: str) -> NoReturn:
        raise CrawlError(f"{message[0].upper()}{message[1:]}; see `{self.prog} --help`.")

    def parse_known_args(self, args: Sequence[str] | None = None, namespace: Any = None) -> Any:  # type: ignore[override]
        options, rest = super().parse_known_args(args, namespace)
        if strange := [word for word in rest if word.startswith("--")]:
            raise unknown("option", strange[0].partition("=")[0], self._option_string_actions)
        return options, rest


def _whole(text: str) -> int:
    if not text.isascii() or not text.isdigit():
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number")
    return int(text)


def _crawl_arguments(
    parser: argparse._ActionsContainer, names: Iterable[str] | None = None
) -> None:
    for entry in fields(Arguments):
        if names is None or entry.name in names:
            default = (
                f" (default: {entry.default})"
                if entry.default and entry.name != "user_agent"
                else ""
            )
            extra: dict[str, Any] = (
                {"nargs": "?", "const": "true"} if isinstance(entry.default, bool) else {}
            )
            flag = f"--{entry.name.replace('_', '-')}"
            parser.add_argument(flag, metavar="X", help=entry.metadata["help"] + default, **extra)


def _filters(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--site", default="", help="only this domain and its subdomains")
    parser.add_argument(
        "--after", metavar="DATE", help="published, or else fetched, on or after this day"
    )
    parser.add_argument("--before", metavar="DATE", help="on or before this day")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="topic-crawler", description="A focused web crawler. Try `topic-crawler demo` first."
    )
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(
        name: str, run: str, summary: str, on_crawl: bool = True
    ) -> argparse.ArgumentParser:
        sub = commands.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}."
        )
        sub.set_defaults(run=run)
        if on_crawl:
            sub.add_argument(
                "crawl", metavar="CRAWL", help="a crawl's folder, or its PostgreSQL URL"
            )
        return sub

    def scrapy_settings(sub: argparse._ActionsContainer) -> None:
        sub.add_argument(
            "-s",
            dest="settings",
            action="append",
            default=[],
            metavar="NAME=VALUE",
            help="a Scrapy setting",
        )

    sub = command("demo", "crawling:demo", "crawl a small built-in web, with no network", False)
    sub.add_argument(
        "--out", default="crawls/demo", help="the crawl's folder (default: %(default)s)"
    )

    sub = command("crawl", "crawling:crawl", "crawl from seeds, or resume a crawl", False)
    sub.usage = "%(prog)s --seeds URLS --keywords WORDS [--out FOLDER] [options]"
    common = sub.add_argument_group("what most crawls need")
    _crawl_arguments(common, _COMMON)
    common.add_argument(
        "-O", dest="overwrite", metavar="FILE", help="write the kept pages to a file"
    )
    common.add_argument(
        "-o", dest="append", metavar="FILE", help="add this run's kept pages to a file"
    )
    group: argparse._ActionsContainer = sub
    for entry in fields(Arguments):
        if entry.name in _GROUPS:
            group = sub.add_argument_group(_GROUPS[entry.name])
        if entry.name not in _COMMON:
            _crawl_arguments(group, [entry.name])
    scrapy_settings(sub.add_argument_group("Scrapy"))

    sub = command(
        "import",
        "importing:import_sources",
        "make a collection from archives, files or another crawl, and fetch nothing",
        False,
    )
    sub.usage = "%(prog)s SOURCE... --out CRAWL [--keywords WORDS] [options]"
    sub.add_argument(
        "sources",
        nargs="+",
        metavar="SOURCE",
        help="a WARC, WET, WACZ, JSON lines or Parquet file, a page, a folder of those, or a crawl",
    )
    _crawl_arguments(sub, ("out", "store"))
    sub.add_argument(
        "--drop-off-topic", action="store_true", help="store no page that is clearly off topic"
    )
    _crawl_arguments(sub.add_argument_group("the topic; with none, all is kept"), _IMPORTED_TOPIC)
    _crawl_arguments(sub.add_argument_group("what is stored"), _IMPORTED_PAGES)

    sub = command("refresh", "crawling:refresh", "revisit what is due, and crawl the new links")
    sub.add_argument("--all", action="store_true", help="revisit every page, due or not")
    sub.add_argument(
        "--new-pages",
        type=_whole,
        default=1000,
        metavar="N",
        help="most new pages (default: %(default)s)",
    )
    _crawl_arguments(sub, ("delay", "headers", "seeds", "topic", "forget", "max_time", "max_disk"))
    scrapy_settings(sub)

    sub = command("status", "status:status", "show how a crawl stands, or one URL's story")
    sub.add_argument("url", nargs="?", metavar="URL")
    sub.add_argument("--failed", action="store_true", help="list every failed URL, with its reason")
    sub.add_argument("--json", action="store_true", help="print one JSON object")

    sub = command("search", "collection:search", "search the kept pages")
    sub.add_argument(
        "query",
        metavar="QUERY",
        help='words, "a phrase", -excluded, site:, lang:, dewey:, kind:, date:, after:, before:',
    )
    sub.add_argument("--json", action="store_true", help="print one hit a line")
    sub.add_argument(
        "--limit", type=_whole, default=10, metavar="N", help="most hits (default: %(default)s)"
    )
    sub.add_argument("--offset", type=_whole, default=0, metavar="N", help="hits to skip")
    sub.add_argument("--all", action="store_true", help="search off-topic pages too")
    sub.add_argument("--exact", action="store_true", help="neither correct nor translate the words")
    sub.add_argument("--lang", default="", help="only this language, such as zh or en")
    sub.add_argument(
        "--kind",
        default="",
        choices=("article", "thread", "list", "document"),
        help="only this kind of page",
    )
    sub.add_argument(
        "--sort",
        default="relevance",
        choices=("relevance", "date", "oldest"),
        help="default: %(default)s",
    )
    _filters(sub)

    sub = command(
        "serve", "collection:serve", "open a local site to search, watch and review a crawl"
    )
    sub.add_argument(
        "--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)"
    )
    sub.add_argument(
        "--port", type=_whole, default=8765, help="0 takes any free one (default: %(default)s)"
    )
    sub.add_argument(
        "--token", help="the owner's secret, or set TOPIC_CRAWLER_TOKEN; by default, a new one"
    )
    sub.add_argument(
        "--allow-host",
        action="append",
        default=[],
        metavar="NAME",
        help="a further name that the site is reached by",
    )
    sub.add_argument(
        "--allow-origin",
        action="append",
        default=[],
        metavar="ORIGIN",
        help="a site whose pages may call search, such as https://www.example.org",
    )
    sub.add_argument("--title", default="", help="the site's name; by default, from the topic")
    sub.add_argument("--description", default="", help="what readers are told that it covers")

    command("mcp", "collection:mcp", "let an assistant search and read the pages, over MCP")

    sub = command("changes", "changes:changes", "list the pages that are new, changed and gone")
    sub.add_argument(
        "--since",
        metavar="TIME",
        help="an ISO time, an age such as 7d, or an earlier call's cursor; by default, the start",
    )
    sub.add_argument(
        "--cursor", metavar="FILE", help="go on from the last call, whose cursor this file keeps"
    )
    sub.add_argument(
        "--format",
        choices=("text", "jsonl", "atom"),
        help="by default from the file's ending, or else text",
    )
    sub.add_argument(
        "--json",
        dest="format",
        action="store_const",
        const="jsonl",
        help="the same as --format jsonl",
    )
    sub.add_argument("-o", "--output", metavar="FILE", help="by default, standard output")

    sub = command("export", "collection:export", "write the pages, their graph, or lists of URLs")
    sub.add_argument(
        "--format", choices=FORMATS, help="by default from the file's ending, or else jsonl"
    )
    sub.add_argument(
        "-o", "--output", metavar="FILE", help="by default, standard output; a folder for markdown"
    )
    sub.add_argument(
        "--all", action="store_true", help="add off-topic pages, duplicates and gone pages"
    )
    sub.add_argument(
        "--min-relevance", metavar="X", help="use this in place of the crawl's threshold"
    )
    sub.add_argument(
        "--since",
        metavar="TIME",
        help="only what is new or changed since an ISO time, or an age such as 7d",
    )
    sub.add_argument(
        "--min-length",
        type=_whole,
        default=0,
        metavar="N",
        help="only pages with at least so many characters of text",
    )
    _filters(sub)
    group = sub.add_argument_group("for the chunks format")
    group.add_argument(
        "--chunk-size", type=_whole, metavar="N", help="most characters in a chunk (default: 2000)"
    )
    group.add_argument(
        "--chunk-overlap",
        type=_whole,
        metavar="N",
        help="most characters repeated from the chunk before (default: 0)",
    )
    sub.add_argument(
        "--no-links",
        action="store_true",
        help="in markdown and chunks, keep links' words and leave out their targets",
    )

    sub = command(
        "mark", "steering:mark", "mark pages on or off topic from a file, and judge all again"
    )
    sub.add_argument("labels", metavar="LABELS", help="a table of URLs, each with 1 or 0")
    sub.add_argument("--label", help="the label that means on topic, if the file has named labels")

    sub = command(
        "topic", "steering:topic", "show a crawl's topic, or change its words and judge all again"
    )
    _crawl_arguments(sub, ("keywords", "about", "not_about"))
    sub.add_argument(
        "--marks", choices=("keep", "forget"), help="whether the marks so far still count"
    )

    sub = command("add", "steering:add", "add seeds to a crawl")
    sub.add_argument("seeds", nargs="+", metavar="SEED", help="URLs, or files of them")
    sub = command("block", "steering:block", "stop a crawl from fetching from some domains")
    sub.add_argument("domains", nargs="+", metavar="DOMAIN")
    sub = command("unblock", "steering:unblock", "lift a block, and let its URLs wait again")
    sub.add_argument("domains", nargs="+", metavar="DOMAIN")
    command(
        "retry", "steering:retry", "queue the failed and gone URLs again, and wake paused hosts"
    )
    sub = command("move", "steering:move", "copy a crawl from its folder into PostgreSQL")
    sub.add_argument("store", metavar="URL", help="an empty PostgreSQL database")

    sub = command(
        "dedup",
        "dedup:dedup",
        "list near-duplicates; in a crawl, also change the algorithm or which copy stays",
        False,
    )
    sub.add_argument(
        "source", metavar="SOURCE", help="a crawl, a folder of HTML or text files, or a JSONL file"
    )
    sub.add_argument(
        "--algorithm",
        help="simhash, simhash-plain, shingling, imatch or spotsigs, "
        "as in simhash:bits=64,radius=6",
    )
    sub.add_argument(
        "--own-lexicon", action="store_true", help="build I-Match's lexicon from these texts"
    )
    _crawl_arguments(sub, ("keep", "copies"))
    sub.add_argument("--json", action="store_true", help="print one cluster a line")

    sub = command(
        "extract",
        "extracting:extract",
        "print the text of a file or URL, or read a crawl's stored pages again",
        False,
    )
    sub.add_argument("source", metavar="SOURCE", help="a file, a URL or a crawl")
    sub.add_argument(
        "--format",
        choices=("markdown", "text", "json"),
        default="markdown",
        help="default: %(default)s",
    )
    sub.add_argument(
        "--json",
        dest="format",
        action="store_const",
        const="json",
        help="the same as --format json",
    )
    sub.add_argument("--url", help="where a file came from, which makes its links absolute")
    _crawl_arguments(sub, ("selector", "fields"))

    sub = command(
        "train", "models:train", "save a topic model for reuse, and test it on its examples", False
    )
    _crawl_arguments(sub, TOPIC_ARGUMENTS)
    sub.add_argument(
        "-o", "--output", default="topic-model.json", metavar="FILE", help="default: %(default)s"
    )

    sub = command(
        "score",
        "models:score",
        "show a page's relevance, its Dewey class, and the words behind them",
        False,
    )
    sub.add_argument("page", metavar="PAGE", help="a URL, or an HTML or text file")
    sub.add_argument("--crawl", help="use what this crawl has learnt")
    _crawl_arguments(sub, TOPIC_ARGUMENTS)
    sub.add_argument("--json", action="store_true", help="print one JSON object")

    sub = command(
        "seeds", "seeding:seeds", "find seeds with a search engine, and print a seed file", False
    )
    _crawl_arguments(
        sub, ("search_engine", "keywords", "about", "not_about", "dewey", "model", "topic", "delay")
    )
    sub.add_argument(
        "--pages",
        type=_whole,
        default=3,
        metavar="N",
        help="pages of results (default: %(default)s)",
    )

    sub = command("evaluate", "evaluation:evaluate", "compare strategies on a frozen web", False)
    sub.add_argument(
        "web", nargs="?", metavar="WEB", help="a WARC, a WACZ or a crawl; by default, the demo web"
    )
    sub.add_argument("--tasks", metavar="FILE", help="a TOML file of many topics and their webs")
    sub.add_argument("--webs", metavar="NAMES", help="only the tasks on these webs")
    sub.add_argument(
        "--weights", metavar="FOLDER", help="of weights that were fitted without the tasks' webs"
    )
    sub.add_argument(
        "--given",
        choices=("keywords", "sentence", "examples", "seeds"),
        help="what each task's crawl is told beside its seeds; by default, keywords",
    )
    sub.add_argument(
        "--labels",
        metavar="FILE",
        help="a table of every on-topic URL, with 1 and 0 or with named labels",
    )
    sub.add_argument("--label", help="the label that means on topic")
    sub.add_argument(
        "--targets", metavar="FILE", help="some URLs known to be on topic, for simulated recall"
    )
    sub.add_argument(
        "--strategies",
        help="names or import paths, with commas between; by default all that are built in",
    )
    sub.add_argument(
        "--without", help="also run hybrid with each of these signals off, or 'each' for all"
    )
    sub.add_argument(
        "--budget",
        type=_whole,
        metavar="N",
        help="pages after the seeds; by default, as many as are on topic",
    )
    sub.add_argument(
        "--repeats",
        type=_whole,
        default=1,
        metavar="N",
        help="draw so many sets of seeds, for confidence intervals",
    )
    sub.add_argument(
        "--same-seeds",
        action="store_true",
        help="for the repeats, keep the seeds and hide a random tenth of the web",
    )
    sub.add_argument(
        "--report",
        default="evaluation",
        metavar="FOLDER",
        help="where to write the results (default: %(default)s)",
    )
    sub.add_argument(
        "--chart-lang",
        choices=("en", "zh"),
        default="en",
        help="the language of the charts' labels (default: %(default)s)",
    )
    _crawl_arguments(sub, (*TOPIC_ARGUMENTS, *EVALUATED_ARGUMENTS))
    return parser


def stated(options: argparse.Namespace, names: Iterable[str] | None = None) -> dict[str, str]:
    """The crawl arguments that were given as options."""
    values = {
        name: getattr(options, name, None)
        for name in names or (entry.name for entry in fields(Arguments))
    }
    return {name: value for name, value in values.items() if value is not None}
