"""Generated pages for training the extractor, of sorts that the labelled sets have few of.

Those are short notices, bare markup, manuals, threads, lists, and Chinese sites. Each takes its
sentences from one labelled page, and counts as a page of that site. The templates and their
boilerplate are model-written.
"""

import json
import random
import re
import tomllib
from datetime import date, timedelta
from html import escape
from pathlib import Path

from benchmarks.texts import Labelled

WORDING = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
NAMES = WORDING["names"]


class _Maker:
    def __init__(self, model: Labelled, seed: int):
        self.chance = chance = random.Random(seed)
        self.is_chinese = len(model.text.encode()) > 2 * len(model.text)
        self.wording = WORDING["zh" if self.is_chinese else "en"]
        self.space = "" if self.is_chinese else " "
        found = re.findall(r"[^\n.!?。！？]{15,250}[.!?。！？]", model.text)
        self.sentences = list(dict.fromkeys(map(str.strip, found)))
        chance.shuffle(self.sentences)
        self.taken, self.truth = 0, []
        self.naming = chance.choice([0, 0.5, 0.9, 0.9])  # how often a box has a telling name
        self.is_declared = self.toss(0.7)  # whether a thread's structured data says what it is
        self.is_bare = self.toss(0.25)
        self.day = date(2004, 1, 1) + timedelta(chance.randrange(7000))

    def toss(self, share):
        return self.chance.random() < share

    def sentence(self):
        """Once the page's own are used up, each is made of the halves of two."""
        self.taken += 1
        if self.taken <= len(self.sentences):
            return self.sentences[self.taken - 1]
        one, other = self.chance.sample(self.sentences, 2)
        return one[: len(one) // 2] + other[len(other) // 2 :]

    def phrase(self, least=2, most=9):
        pieces = re.findall(r"\w\w" if self.is_chinese else r"\w+", self.sentence())
        return self.space.join(pieces[: self.chance.randint(least, most)]) or "News"

    def paragraph(self, most=5):
        text = self.space.join(self.sentence() for _ in range(self.chance.randint(1, most)))
        return re.sub(r"[.,]", "", text).lower() if self.is_bare and self.toss(0.3) else text

    def say(self, kind, day=None):
        choice = self.chance.choice(self.wording[kind])
        day = day or self.day + timedelta(self.chance.randint(-3000, 3000))
        shown = self.chance.choice(self.wording["formats"]).format(day)
        return choice.format(site=self.site, year=day.year, day=shown)

    def own(self, text):
        self.truth.append(text)
        return escape(text)

    def box(self, kind, inner, tag="div", more=""):
        name = "".join(self.chance.choices("bcdfgkqxz", k=3)) * self.toss(0.5)
        name = self.chance.choice(NAMES[kind]) if self.toss(self.naming) else name
        return f'<{tag} class="{name}" {more}>{inner}</{tag}>'

    def links(self, texts, inline=False):
        anchors = [f'<a href="/{self.chance.randrange(10**6)}">{text}</a>' for text in texts]
        return " ".join(anchors) if inline else f"<ul><li>{'<li>'.join(anchors)}</ul>"

    def several(self, make, least, most):
        return [make() for _ in range(self.chance.randint(least, most))]

    def article(self):
        wrap = self.chance.choice(
            ["<p>{}</p>"] * 3 + ["<div><span>{}</span></div>", "{}<br>", "<section>{}</section>"]
        )
        count, most = self.chance.choice([1, 1, 2, 3, 6, 12]), self.chance.choice([1, 2, 5])
        has_lead = self.toss(0.2)
        parts = [self.box("content", f"<p>{self.own(self.paragraph())}</p>")] if has_lead else []
        body = []
        for _ in range(count):
            paragraph = wrap.format(self.own(self.paragraph(most)))
            body.append(self.box("content", paragraph) if self.toss(0.1) else paragraph)
            if self.toss(0.05):
                body.append(f'<p style="display:none">{self.phrase()} {self.site}</p>')
        is_unshown = not has_lead and self.toss(0.12)  # until a script runs
        paragraph = self.box(
            "content", "".join(body), more='style="visibility:hidden"' * is_unshown
        )
        return "".join(parts) + paragraph + (self.comments() if self.toss(0.2) else "")

    def comments(self):
        def comment():
            by = f"{self.phrase(1, 2)} {self.day} 12:{self.chance.randint(10, 59)}"
            return f"<h4>{by}</h4><p>{self.paragraph(2)}</p>"

        name = self.chance.choice(["comments", "comment-list", "commentBox"])
        wrap = self.chance.choice(["{}", "<div>{}</div>"])
        return f'<div id="{name}">{"".join(map(wrap.format, self.several(comment, 1, 25)))}</div>'

    def schedule(self):
        """A programme, a roll of names or a price list: many short lines, and few sentences."""

        def cell():
            return self.own(
                self.phrase(1, 6) if self.toss(0.75) else str(self.chance.randrange(2100))
            )

        width = self.chance.choice([1, 1, 2, 3, 5])
        wrap = "<tr><td>{}" if width > 1 else self.chance.choice(["<p>{}</p>", "{}<br>"])
        opening = f"<p>{self.own(self.paragraph(3))}</p>" if self.toss(0.7) else ""
        rows = self.several(
            lambda: wrap.format("<td>".join(cell() for _ in range(width))), 4, 120 // width
        )
        return self.box(
            "content", opening + ("<table>{}</table>" if width > 1 else "{}").format("".join(rows))
        )

    def notice(self):
        return "".join(self.several(lambda: f"<p>{self.own(self.phrase(2, 8))}.</p>", 1, 3))

    def manual(self):
        def code():
            return self.own(
                "\n".join(self.several(lambda: f"{self.phrase(1, 1)}({self.phrase(1, 2)});", 1, 4))
            )

        def row():
            return f"<tr><td>{self.own(self.phrase(1, 2))}<td>{self.own(self.phrase())}"

        def term():
            name = f"<a href=/t><code>{self.own(self.phrase(1, 2))}</code></a>"
            return f"<dt>{name}<dd>{self.own(self.paragraph(1))}"

        makers = [
            lambda: f"<h2>{self.own(self.phrase(1, 4))}</h2><p>{self.own(self.paragraph(3))}</p>",
            lambda: f"<p>{self.own(self.paragraph(2))}</p>",
            lambda: f"<pre>{code()}</pre>",
            lambda: f"<table>{''.join(self.several(row, 1, 6))}</table>",
            lambda: f"<dl>{''.join(self.several(term, 1, 6))}</dl>",
            lambda: (
                f"<ul><li>{'<li>'.join(self.several(lambda: self.own(self.phrase()), 2, 5))}</ul>"
            ),
            lambda: self.box(
                "note",
                f"<p>{self.own(self.paragraph(3))}</p>",
                self.chance.choice(["div", "div", "aside"]),
            ),
        ]
        first = makers[self.chance.choice([0, 1, 1, 4])]()
        return self.box(
            "content", first + "".join(self.several(lambda: self.chance.choice(makers)(), 1, 9))
        )

    def thread(self):
        name = self.chance.choice(NAMES["reply"] + ["comment"] * 3 * self.is_declared)

        def reply():
            user = self.box("meta", self.links([self.phrase(1, 1)], True)) * self.toss(self.naming)
            return f'<div class="{name}">{user}<p>{self.own(self.paragraph())}</p></div>'

        question = self.box("content", f"<p>{self.own(self.paragraph())}</p>")
        return f'{question}<div class="{name}s">{"".join(self.several(reply, 2, 9))}</div>'

    def links_with_notes(self):
        def entry():
            return f"<li><a href=/r>{self.own(self.phrase())}</a> {self.own(self.paragraph(2))}"

        return self.box("content", f"<ul>{''.join(self.several(entry, 5, 20))}</ul>")

    def listing(self):
        is_dated, has_teasers = self.toss(0.6), self.toss(0.25)

        def entry():
            day = self.day - timedelta(self.chance.randrange(300))
            link = (
                self.links([self.own(self.phrase(3, 12))], True) + f" <span>{day}</span>" * is_dated
            )
            return (
                f"<li><h3>{link}</h3><p>{self.own(self.phrase(15, 25))}...</p>"
                if has_teasers
                else f"<li>{link}"
            )

        sections = self.several(
            lambda: f"<ul>{''.join(self.several(entry, 4, 20))}</ul>",
            1,
            self.chance.choice([1, 1, 6]),
        )
        return "".join(self.box("content", section) for section in sections)

    def pager(self):
        """Leads to the pages before and after, by their titles."""
        back, up, on = (self.links([word], True) for word in self.wording["pager"])
        rows = f"<tr><td>{back}<td>{up}<td>{on}<tr><td>{self.phrase()}<td><td>{self.phrase()}"
        lines = f"<p>{back} {self.phrase()}<p>{on} {self.phrase()}"
        return self.box("pager", self.chance.choice([f"<table>{rows}</table>", lines]))

    def above(self):
        menu = self.links(
            self.several(
                lambda: self.say("menu") if self.toss(0.6) else self.phrase(1, 3),
                3,
                self.chance.choice([8, 60]),
            ),
            self.toss(0.4),
        )
        parts = [
            self.box("menu", self.say("today")) * self.toss(0.25),
            self.box("menu", self.site, self.chance.choice(["div", "div", "h1"])) * self.toss(0.4),
            self.box("menu", menu, self.chance.choice(["div", "nav"])),
        ]
        if self.toss(0.15):
            wording = "".join(
                self.several(lambda: f"<p>{self.say('consent')} {self.phrase()}</p>", 1, 9)
            )
            name, role = (
                self.chance.choice(NAMES["consent"]),
                "role=dialog" * self.toss(0.4),
            )
            parts.insert(
                self.chance.choice([0, 3]),
                f'<div class="{name}" {role}>{wording}<button>OK</button></div>',
            )
        return "".join(parts)

    def below(self):
        related = f"<h3>{self.say('more')}</h3>" * self.toss(0.6) + self.links(
            self.several(self.phrase, 3, 12)
        )
        legal = self.space.join(self.several(lambda: self.say("legal"), 1, 4))
        footer = "".join(
            self.several(
                lambda: f"<p>{self.say('footer') if self.toss(0.85) else self.paragraph(3)}</p>",
                1,
                3,
            )
        )
        parts = [
            self.box("side", related) * self.toss(0.6),
            self.box("footer", self.chance.choice(["{}", "<p>{}</p>"]).format(legal))
            * self.toss(0.35),
            self.box("side", f"<p>{self.say('offer')}</p>") * self.toss(0.2),
        ]
        self.chance.shuffle(parts)
        is_named = self.naming > 0.5 or self.toss(0.3)
        footer = (
            f"<footer>{footer}</footer>"
            if is_named and self.toss(0.5)
            else self.box("footer", self.say("footer"))
        )
        return "".join(parts) + footer * self.toss(0.85)

    def page(self, site):
        choose = self.chance.choice
        self.site = self.phrase(1, 3).title() + "网" * self.is_chinese
        make = choose(
            [self.article] * 6
            + [self.manual, self.listing, self.schedule] * 2
            + [self.notice, self.thread, self.links_with_notes]
        )
        is_list, title = (
            make == self.listing,
            self.phrase(1, 3) if self.toss(0.25) else self.phrase(4, 12),
        )
        heading = choose(
            [f"<h1>{title}</h1>"] * 3 + [f"<h2>{title}</h2>", self.box("title", title), ""]
        )
        join = choose(["_", "-", " - ", " | "] if self.is_chinese else [" - ", " | ", " — "])
        declared = [
            [title],
            [title, self.site],
            [title, self.say("menu"), self.site],
            [self.site, title],
        ]
        declared = (
            [title]
            if not heading and self.is_bare
            else choose(declared[: 4 if heading else 3] + [[self.site]] * bool(heading))
        )
        dating = "" if is_list else choose(["", "", "line", "line", "line", "url"])
        dateline = self.box("meta", self.say("dateline", self.day)) * (dating == "line")
        path = (
            choose(
                [
                    f"{self.day:%Y/%m/%d}/story/",
                    f"c/{self.day}/doc.html",
                    f"t{self.day:%Y%m%d}_1.htm",
                ]
            )
            if dating == "url"
            else choose(["", "a", "news/", "info/1021/50417.htm"])
        )
        main = heading + dateline + make()
        main = choose(
            ["{}", "<div>{}</div>", "<div>{}</div>", "<main>{}</main>", "<table><tr><td>{}</table>"]
        ).format(main)
        if self.toss(0.2):
            main = self.pager() * self.toss(0.5) + main + self.pager()
        if self.is_bare:
            body = main + self.links(self.several(self.phrase, 1, 30)) * (
                self.toss(0.6) and make != self.notice
            )
        else:
            body = self.above() + main + self.below()
        data = json.dumps({"@type": "DiscussionForumPosting"})
        head = f'<script type="application/ld+json">{data}</script>' * (
            make == self.thread and self.is_declared
        )
        markup = f"<title>{join.join(declared)}</title>{head}<body>{body}"
        published = self.day.isoformat() if dating else None
        return Labelled(
            "made up",
            site,
            f"http://{site}/{path}",
            markup.encode(),
            "\n".join(self.truth),
            title,
            published,
            is_list,
        )


def made_up_pages(pages):
    """Half are in Chinese, which few of the labelled pages are."""
    made = []
    for page in pages:
        for _ in range({"zh69": 14, "articles": 5}.get(page.source, 0)):
            maker = _Maker(page, len(made))
            if len(maker.sentences) >= 5:
                made.append(maker.page(page.site))
    return made
