"""An invented forum, in a markup of its own."""

from tests.sites import prose

ROOT = "http://talk.test"
MEMBERS = "marta", "joon", "Old Pete", "ilse"
SIGNATURE = "Twelve panels on the barn since the big storm, and proud of them."


def words(thread, number, subject="solar"):
    return prose(subject, f"{thread}-{number}", 25)


def title(thread, subject="solar"):
    return f"Question {thread} on {prose(subject, thread, 3).rstrip('.')}"


def post(thread, number, subject="solar", permalinks=True):
    member = number % len(MEMBERS)
    signature = f'<div class="sig">{SIGNATURE}</div>' * (member == 0)
    own = f"/read?msg={100 * thread + number}" if permalinks else "#here"
    return f"""<div class="entry shade{number % 2}">
      <div class="who"><a href="/member?id={member}">{MEMBERS[member]}</a>
        <div>Messages: {member * 31 + 7}</div><div>Since 2 May 2011</div></div>
      <div class="said"><h4><a href="{own}">Re: {title(thread, subject)}</a></h4>
        <div class="when">{number + 1} March 2024, 10:{number + 10}</div>
        <div class="words">{words(thread, number, subject)}{signature}</div></div></div>"""


def framed(heading, body):
    menu = '<div class="menu"><a href="/">Talk Forum</a></div>'
    return f"<html lang=en><title>{heading} - Talk Forum</title>{menu}<h2>{heading}</h2>{body}"


def thread_page(thread, numbers, subject="solar", more=""):
    posts = "".join(post(thread, number, subject) for number in numbers)
    return framed(title(thread, subject), f'<div class="tools">{more}</div><div>{posts}</div>')


def thread_pages(thread, posts, subject="solar"):
    """By URL, with five posts on each page."""
    paths = {n: f"/read?id={thread}" + f"&from={n}" * bool(n) for n in range(0, posts, 5)}
    pages = {}
    for start, path in paths.items():
        others = (f'<a href="{to}">{n // 5 + 1}</a> ' for n, to in paths.items() if n != start)
        numbers = range(start, min(posts, start + 5))
        pages[ROOT + path] = thread_page(thread, numbers, subject, "".join(others))
    return pages


def board(heading, threads, more=""):
    """`threads` are pairs of a number and a title."""
    rows = "".join(
        f'<tr><td><a href="/read?id={number}">{name}</a><td><a href="/member?id=1">joon</a>'
        f"<td>3 March 2024, 11:20"
        for number, name in threads
    )
    return framed(heading, f"{more}<table>{rows}</table>")


def forum(sizes):
    """One board, with a thread for each number of posts."""
    numbers = range(11, 11 + len(sizes))
    pages = {f"{ROOT}/": board("Solar power", [(n, title(n)) for n in numbers])}
    for number, posts in zip(numbers, sizes, strict=True):
        pages |= thread_pages(number, posts)
    for number, name in enumerate(MEMBERS):
        about = f"<p>{prose('solar', name, 40)}</p>"
        pages[f"{ROOT}/member?id={number}"] = framed(f"About {name}", about)
    return pages
