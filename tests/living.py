"""Invented blogs that change from day to day, and the truth about what has changed."""

import random
from dataclasses import dataclass
from datetime import date, timedelta

from tests.sites import Reply, prose

_ON_A_PAGE = 10


@dataclass
class Post:
    number: int
    subject: str
    day: int
    price: int = 100
    is_gone: bool = False


class Blog:
    """Every page has a clock and a sidebar of the latest posts, and each post a view counter."""

    def __init__(self, host, size, rate=1.0, is_dated=True, has_feed=False):
        """It begins with `size` posts, and gains `rate` a day. Two in three are on solar power."""
        self.root, self.rate, self.today = f"http://{host}", rate, 0
        self._is_dated, self._has_feed = is_dated, has_feed
        self._chance, self.posts = random.Random(host), []
        for number in range(size):
            self.publish(-int((size - number) / rate))

    def publish(self, day, subject=None):
        subject = subject or self._chance.choice(["solar", "solar", "cooking"])
        self.posts.append(Post(len(self.posts), subject, day))
        return self.posts[-1]

    def next_day(self):
        """Now and then a day has more new posts than a list's page holds."""
        self.today += 1
        chance, live = self._chance, self._live()
        if chance.random() < 0.5:
            chance.choice(live[: chance.choice([10, len(live)])]).price += 1
        if chance.random() < 0.15:
            chance.choice(live[: chance.choice([10, len(live)])]).is_gone = True
        is_busy = chance.random() < 0.02
        for _ in range(20 if is_busy else int(self.rate + chance.random())):
            self.publish(self.today)

    def url(self, post):
        return f"{self.root}/posts/{post.subject}-note-{post.number}/"

    def _live(self):
        return [post for post in reversed(self.posts) if not post.is_gone]

    def _date(self, day):
        return date.today() + timedelta(day)

    def _link(self, post):
        words = " ".join(prose(post.subject, f"{self.root}{post.number}").split()[:3])
        return f'<a href="{self.url(post)}">{words} {post.number}</a>'

    def _page(self, title, main):
        recent = "".join(f"<li>{self._link(post)}</li>" for post in self._live()[:5])
        feed = '<link rel="alternate" type="application/rss+xml" href="/feed">' * self._has_feed
        return (
            f"<html><head><title>{title}</title>{feed}</head><body><nav><a href='/'>Home</a> "
            "<a href='/category/solar/'>Solar</a> <a href='/category/cooking/'>Cooking</a></nav>"
            f"<main>{main}</main><aside><h3>Recent</h3><ul>{recent}</ul></aside>"
            f"<footer>{self._date(self.today)} 03:{self._chance.randrange(10, 60)}:00</footer>"
        )

    def _post(self, post):
        texts = [prose(post.subject, f"{self.root}{post.number}{n or ''}", 60) for n in range(3)]
        title = f"{' '.join(texts[0].split()[:3])} {post.number}"
        day = self._date(post.day)
        dated = f'<time datetime="{day}">{day}</time>' * self._is_dated
        views = (self.today - post.day + 1) * 7 + post.number
        return self._page(
            title,
            f"<article><h1>{title}</h1>{dated}<div class='text'><p>{texts[0]}</p>"
            f"<p>It costs {post.price} dollars.</p><p>{texts[1]}</p><p>{texts[2]}</p>"
            f"<p>Post {post.number} has had {views} views.</p></div></article>",
        )

    def _list(self, path, title, posts):
        pages = {}
        for start in range(0, len(posts), _ON_A_PAGE):
            place, some = start // _ON_A_PAGE + 1, posts[start : start + _ON_A_PAGE]
            entries = "".join(f"<div class='entry'><h2>{self._link(p)}</h2></div>" for p in some)
            has_more = start + _ON_A_PAGE < len(posts)
            pager = f"<nav><a href='{path}page/{place + 1}/'>Older</a></nav>" * has_more
            url = self.root + path + f"page/{place}/" * (place > 1)
            pages[url] = self._page(title, f"<h1>{title}</h1>{entries}{pager}")
        return pages

    def pages(self):
        live = self._live()
        pages = {self.url(post): self._post(post) for post in live}
        pages |= self._list("/", "A blog", live)
        for subject in ("solar", "cooking"):
            posts = [post for post in live if post.subject == subject]
            pages |= self._list(f"/category/{subject}/", subject.title(), posts)
        if self._has_feed:
            items = "".join(
                f"<item><title>{post.subject}</title><link>{self.url(post)}</link></item>"
                for post in live[:_ON_A_PAGE]
            )
            feed = f'<?xml version="1.0"?><rss version="2.0"><channel>{items}</channel></rss>'
            pages[f"{self.root}/feed"] = Reply(feed, headers={"Content-Type": "application/xml"})
        return pages
