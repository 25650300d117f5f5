"""URLs as a browser resolves them, and the key by which two URLs count as one page."""

import ipaddress
import re
from functools import cache, lru_cache
from itertools import accumulate
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

import ada_url
import mmh3

if TYPE_CHECKING:
    from tldextract import TLDExtract

MADE_UP = ".invalid"  # ends the host of an imported page that has no URL; see RFC 6761
_PARTS = re.compile(r"(https?)://(?:[^/]*@)?([^/]*)([^?]*)\??(.*)", re.S)
_HOME = re.compile(r"(?:(?:index|default|home|main)\.\w+)?", re.I)
_LANGUAGE_HOME = re.compile(rf"/(?:[a-z]{{2}}(?:[-_][a-z]{{2}})?/)?{_HOME.pattern}", re.I)
_FILE = re.compile(r"\.[a-z]\w{1,4}$", re.I)
_DEEPEST_FOLDER = 20
_LOGIN = re.compile(r"""(https?://)([^/?#\s"]*)@""", re.I)
_SESSION_IN_PATH = re.compile(r";(?:jsessionid|phpsessid|sessionid)=[^/;]*", re.I)
_RANDOM = r"(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{16,}(?=&|$)"
_SESSION = re.compile(
    rf"(?<=[?&])(?:sess(?:ion)?[-_]?(?:id)?|oscsid|zenid|cftoken)={_RANDOM}&?", re.I
)
# These names may also stand for a story, so they count only beside another number.
_MAYBE_SESSION = re.compile(r"(?<=[?&])s(?:id)?=[a-f\d]{32}(?:&|$)")
_OTHER_NUMBER = re.compile(r"[?&](?:[a-z]|[a-z]*id|topic|forum|thread|board)=\d+(?:&|$)")
_TRACKING = re.compile(
    r"(?:amp;)?(?:utm_\w+|jsessionid|phpsessid|aspsessionid\w*|gclid|fbclid|msclkid|yclid|mc_[ce]id"
    r"|spm|_ga)=",
    re.I,
)
_ESCAPE = re.compile(r"%[0-9a-fA-F]{2}")
_UNRESERVED = re.compile(r"[\w.~-]", re.A)
_DEEPEST_PATTERN = 6
_MANY_PARAMETERS = 3
_ENDING = re.compile(r"\.(?:[sx]?html?|php|aspx?|jsp|do|action|cgi|pdf|txt|xml|docx?|xlsx?)$")
_NUMERIC, _WORD = re.compile(r"\d[\d_-]*"), re.compile(r"[A-Za-z_-]{1,20}")
_NAMED_NUMBERS = re.compile(
    r"((?:[a-z]{1,12}-){1,2})(?:\d{4,}|\d+-\d)[\w-]{0,30}(?<=\d)"
)  # thread-52-1
_SCRIPT = re.compile(r"[A-Za-z_]{1,20}")
INDEX_FILE = re.compile(r"/(?:index|default)\.\w{2,5}$", re.I)
# By RFC 6761, RFC 6762 and its appendix G, RFC 8375, and ICANN's reserving of .internal
_LOCAL_NAMES = "localhost local localdomain internal intranet private corp home lan home.arpa"
_LOCAL_DOMAINS = tuple(f".{name}" for name in _LOCAL_NAMES.split())
_NON_ASCII = re.compile(r"[^\x00-\x7f]+")


def resolve(
    href: str, base: str | None = None, encoding: str = "utf-8", with_login: bool = False
) -> str | None:
    """The absolute http or https URL of a link, or None if it has none.

    It has no fragment, and no user name or password unless `with_login`. Browsers send a query in
    the encoding of the page that holds the link, and so does this.
    """
    if not href.isascii() and "?" in href and not encoding.startswith("utf"):
        path, _, query = href.partition("#")[0].partition("?")
        href = path + ("?" + _NON_ASCII.sub(lambda run: _escape(run[0], encoding), query))
    try:
        url = ada_url.join_url(base, href) if base else ada_url.normalize_url(href)
    except ValueError:
        return None
    if not url.startswith(("http://", "https://")):
        return None
    url = url.partition("#")[0]
    return split_login(url)[0] if "@" in url and not with_login else url


def split_login(url: str) -> tuple[str, str]:
    """A resolved URL without its user name and password, and those as they were written.

    >>> split_login("https://anna:secret@a.test/@anna")
    ('https://a.test/@anna', 'anna:secret')
    """
    found = _LOGIN.match(url)
    return (found[1] + url[found.end() :], found[2]) if found else (url, "")


def without_logins(text: str) -> str:
    """Any text, without the user names and passwords of the http and https URLs in it."""
    return _LOGIN.sub(r"\1", text)


def with_fragment(url: str, fragment: str) -> str:
    return ada_url.join_url(url, fragment.encode(errors="replace").decode())


def _escape(text: str, encoding: str) -> str:
    return quote(text.encode(encoding, "xmlcharrefreplace"), safe="")


@lru_cache(maxsize=4096)
def split(url: str) -> tuple[str, str, str, str]:
    """Scheme, host with its port, path and query of a resolved URL."""
    parts = _PARTS.match(url)
    if parts is None:
        raise ValueError(f"not an http or https URL: {url!r}")
    return parts[1], parts[2], parts[3], parts[4]


def host(url: str) -> str:
    """The unit of politeness: the host name, with the port if it is not the default."""
    return split(url)[1]


def origin(url: str) -> str:
    return "://".join(split(url)[:2])


def hostname(host: str) -> str:
    return host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]


@cache
def _suffix_list() -> "TLDExtract":
    from tldextract import TLDExtract

    return TLDExtract(suffix_list_urls=(), cache_dir=None, include_psl_private_domains=True)


@lru_cache(maxsize=20_000)
def registered_domain(host: str) -> str:
    """By the Public Suffix List that comes with tldextract. An address stands for itself.

    >>> registered_domain("news.example.com.cn:8080"), registered_domain("a.b.test")
    ('example.com.cn', 'b.test')
    """
    name = hostname(host).rstrip(".")
    if host.startswith("[") or name.rpartition(".")[2].isdigit() or "." not in name:
        return host
    known = name.count(".") > 1 and _suffix_list()(name).top_domain_under_public_suffix
    return known or ".".join(name.split(".")[-2:])


def is_a_site_name(name: str) -> bool:
    """Whether a folder's name can only be a host's.

    >>> is_a_site_name("www.example.org"), is_a_site_name("notes.old"), is_a_site_name("a.test")
    (True, False, True)
    """
    if not re.fullmatch(r"(?:[a-z0-9-]+\.)+[a-z]+", name):
        return False
    return name.endswith((".test", ".example")) or bool(_suffix_list()(name).suffix)


def within(host: str, domain: str) -> bool:
    """Whether a host is the domain or lies under it. A domain may name a port."""
    return any(f".{name}".endswith(f".{domain}") for name in (host, hostname(host)))


def key(url: str) -> str:
    """Host, path and sorted query, without the scheme, session ids and tracking parameters.

    >>> key("https://a.test/a;jsessionid=AB12?p=1&utm_source=x&b=%7e")
    'a.test/a?b=~&p=1'
    """
    _, name, path, query = split(url)
    if ";" in path:
        path = _SESSION_IN_PATH.sub("", path)
    if "%" in url:
        path, query = _ESCAPE.sub(_one_spelling, path), _ESCAPE.sub(_one_spelling, query)
    if query:
        pairs = [pair for pair in query.split("&") if pair and not _TRACKING.match(pair)]
        query = "&".join(sorted(pairs, key=lambda pair: pair.partition("=")[0]))
    return f"{name}{path}?{query}" if query else name + path


def without_session(url: str) -> str:
    """Without a parameter that only its random value shows to be a session id.

    `key` drops those whose names are proof enough. A crawl's stored ids depend on `key`, so these
    others are taken out of each link as it is read.
    """
    if _OTHER_NUMBER.search(url):
        url = _MAYBE_SESSION.sub("", url)
    return _SESSION.sub("", url).rstrip("?&")


def _one_spelling(escape: re.Match[str]) -> str:
    character = chr(int(escape[0][1:], 16))
    return character if _UNRESERVED.match(character) else escape[0].upper()


def number(text: str) -> int:
    """A 64-bit number for a key or a host, the same on every machine."""
    return mmh3.hash64(text)[0]


def identity(url: str) -> int:
    return number(key(url))


def ending(url: str) -> str:
    """Such as `.html`, if its path has a usual one."""
    return found[0] if (found := _ENDING.search(split(url)[2])) else ""


def folder(url: str) -> str:
    """The host and the first folder of the path: the part of a site that a URL belongs to."""
    _, name, path, _ = split(url)
    first, slash, _ = path[1:].partition("/")
    return f"{name}/{re.sub(r'[0-9]+', '0', first) if slash else ''}"


def folders_above(url: str) -> list[str]:
    """From its site down to its own folder. A last part with no ending may be a folder too.

    >>> folders_above("https://www.a.test/docs/api?x=1"), folders_above("http://a.test/b.html")
    (['a.test/', 'a.test/docs/', 'a.test/docs/api/'], ['a.test/'])
    """
    parts = key(url).partition("?")[0].removeprefix("www.").split("/")
    if not parts[-1] or _FILE.search(parts[-1]):
        parts.pop()
    return list(accumulate(f"{part}/" for part in parts[:_DEEPEST_FOLDER]))


def is_folder_index(url: str) -> bool:
    """Whether it is the first page of its folder, as a home page is."""
    _, _, path, query = split(url)
    is_index = path.endswith("/") or INDEX_FILE.search(path) or _LANGUAGE_HOME.fullmatch(path)
    return not query and bool(is_index)


def path_words(url: str) -> str:
    """The part of a URL that may describe its page."""
    path = re.sub(r"\.\w{2,5}$", "", split(url)[2])
    return " ".join(re.findall(r"(?<![^\W_])[^\W\d_]{2,}(?![^\W_])", unquote(path))[::-1])


@lru_cache(maxsize=4096)
def is_private(name: str) -> bool:
    """Whether a host name can only be a local one, or is an address that is not public."""
    try:
        address = ipaddress.ip_address(name)
    except ValueError:
        return "." not in name.rstrip(".") or name.rstrip(".").endswith(_LOCAL_DOMAINS)
    if isinstance(address, ipaddress.IPv6Address):
        if address in ipaddress.IPv6Network("64:ff9b::/96"):
            return is_private(str(ipaddress.IPv4Address(address.packed[12:])))
        address = address.ipv4_mapped or address.sixtofour or address
    return not address.is_global or address.is_multicast


@lru_cache(maxsize=512)  # a page's is asked for at several steps
def pattern(url: str) -> str:
    """The shape of a URL's path and query, which the pages of one template mostly share.

    >>> pattern("http://a.test/tag/sun/page/2/"), pattern("http://a.test/2020/05/a-b.html?x=1")
    ('/tag/*/page/9', '/9/9/*.html?x')
    """
    _, _, path, query = split(url)
    suffix = ending(url)
    segments = [part for part in path.removesuffix(suffix).split("/") if part]
    shapes = ["9" if _NUMERIC.fullmatch(segment) else "*" for segment in segments]
    if segments and (named := _NAMED_NUMBERS.fullmatch(segments[-1])):
        shapes[-1] = f"{named[1]}9"
    elif segments and "=" in query and _SCRIPT.fullmatch(segments[-1]):
        shapes[-1] = segments[-1]
    for place, segment in enumerate(segments[:-1]):
        names_a_number = place == len(segments) - 2 and shapes[-1] == "9" and segment == "page"
        if (not place or names_a_number) and _WORD.fullmatch(segment):
            shapes[place] = segment
    names = sorted({pair.partition("=")[0] for pair in query.split("&") if "=" in pair})
    if len(names) >= _MANY_PARAMETERS:  # a script, which relative links may put at any depth
        shapes = ["*"]
    shape = f"/{'/'.join(shapes[:_DEEPEST_PATTERN])}{suffix}"
    return f"{shape}?{'&'.join(names)}" if query else shape


def is_home(url: str) -> bool:
    """Whether it is a site's first page, which alone may speak for the site.

    >>> is_home("http://a.test/index.html?utm_source=x"), is_home("http://a.test/?p=12")
    (True, False)
    """
    return bool(_HOME.fullmatch(key(url).partition("/")[2]))
