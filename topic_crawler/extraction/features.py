"""Numbers that describe each block of a page: its own text, its neighbours, and the boxes round it.

All are worked out for a whole page at once. A box holds a run of blocks, so a sum over any box is
the difference of two running totals.
"""

import re
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topic_crawler.extraction.head import Head
from topic_crawler.extraction.language.memo import Memo
from topic_crawler.extraction.layout import Layout
from topic_crawler.extraction.trained import OPENING, Model, Table

Places = NDArray[np.intp]
_TAG_GROUPS = (
    "p; h1; h2; h3 h4 h5 h6; li; td th; pre; dd dt; blockquote; figure figcaption caption; "
    "button label legend; form fieldset; nav menu; aside; header; footer address; article; main; "
    "section; details summary; dialog noscript; ul ol; table"
).split("; ")
_TAGS = {tag: group for group, tags in enumerate(_TAG_GROUPS) for tag in tags.split()}
_ONE_HOT = np.eye(len(_TAG_GROUPS) + 1, len(_TAG_GROUPS), dtype=np.float32)
_OWN_TAGS = 8  # the first groups, which are also given for a block's own box
_LEVELS = 4  # of boxes round a block
_WINDOWS = np.array([[1], [4], [16]])  # blocks on each side
_SENTENCE = 70.0  # in the unit of `sizes`, which is about a Latin letter
_OTHER, _CAPITAL, _DIGIT, _STOP, _COMMA, _IDEOGRAPH, _SYMBOL, _CLASSES = range(8)
_IDEOGRAPH_SIZE = 3
# The labelled pages are nearly all English. These carry what they teach to other languages.
_NOTICE = re.compile(
    r"cookie|copyright|©|rights reserved|privacy|disclaimer|subscri|newsletter|sign up|log in"
    r"|版权|免责|声明|转载|icp|备案|订阅|关注我们|扫码|二维码|责任编辑|上一篇|下一篇|分享到|登录|著作権"
    r"|datenschutz|impressum|abonn|droits réservés|derechos|direitos|права защищены|подпис|무단"
)
_IS_NOTICE = Memo(lambda text: bool(_NOTICE.search(text.lower())), 20_000)
_FORUM = re.compile("[fF]orum|[tT]hread|[cC]ommunity|topic|论坛")
_BOXES_SAMPLED = 300
_DIGITS = "0123456789"
COMMENTS = re.compile("[cC]omment(?!ary)|disqus")
_ARTICLE = 200  # of prose
_THREAD = "discussion|qapage"
_DECLARED = ("article", "posting", _THREAD, "product|offer", "itemlist|collection")


@cache
def _character_classes() -> NDArray[np.uint8]:
    classes = np.zeros(0xFFFF + 1, dtype=np.uint8)
    classes[0x3040:0xA000] = classes[0xAC00:0xD7A4] = _IDEOGRAPH
    classes[[code for code in range(0x500) if chr(code).isupper()]] = _CAPITAL
    groups = {_DIGITS: _DIGIT, ".!?。！？": _STOP, ",;，、；": _COMMA, "|/>»·•-:：": _SYMBOL}
    for characters, kind in groups.items():
        classes[list(map(ord, characters))] = kind
    return classes


def running(values: NDArray[Any]) -> NDArray[np.float64]:
    """Row `n` is the sum of the first `n` rows."""
    totals = np.zeros((len(values) + 1, *values.shape[1:]))
    totals[1:] = values
    return totals.cumsum(axis=0, out=totals)


def columns(*parts: NDArray[Any]) -> Table:
    return np.concatenate([part.reshape(len(part), -1) for part in parts], 1, dtype=np.float32)


def declared_types(head: Head) -> list[float]:
    types = " ".join([head.meta.get("og:type", ""), *set(head.values("@type"))]).lower()
    return [float(any(word in types for word in kind.split("|"))) for kind in _DECLARED]


class Blocks:
    """A page with at least one block, as arrays."""

    def __init__(self, layout: Layout, head: Head) -> None:
        self.layout, self.head = layout, head
        blocks, boxes = layout.blocks, layout.boxes
        self.count = count = len(blocks)
        self.texts = [block.text for block in blocks]
        self.box = np.array([block.box for block in blocks])
        self.starts = np.array([box.start for box in boxes])
        self.ends = np.array([box.end for box in boxes])
        self.tags = _ONE_HOT[[_TAGS.get(box.tag, -1) for box in boxes]]

        lengths = np.array(list(map(len, self.texts)))
        points = np.frombuffer("".join(self.texts).encode("utf-32-le", "replace"), "<u4")
        classes = _character_classes().take(points, mode="clip")
        keys = np.repeat(np.arange(count) * _CLASSES, lengths) + classes
        self.characters = np.bincount(keys, minlength=count * _CLASSES).reshape(count, _CLASSES)
        self.last_character = classes[lengths.cumsum() - 1]
        self.sizes = lengths + (_IDEOGRAPH_SIZE - 1.0) * self.characters[:, _IDEOGRAPH]
        self.link_share = np.minimum(np.array([block.linked for block in blocks]) / lengths, 1)
        unlinked = self.sizes * (1 - self.link_share)
        self.prose = unlinked * (unlinked >= _SENTENCE)

        self.levels = self._levels()
        # Boxes of one tag and first class, in boxes of one class, are mostly of one sort.
        classes_of = [box.names.partition(" ")[0].rstrip(_DIGITS) for box in boxes]
        sorts: dict[tuple[str, str, str], int] = {}
        traits = (
            (box.tag, name, classes_of[box.parent])
            for box, name in zip(boxes, classes_of, strict=True)
        )
        self.sorts = np.array([sorts.setdefault(key, len(sorts)) for key in traits])
        places, reach = np.arange(count), np.broadcast_to(_WINDOWS, (len(_WINDOWS), count))
        # The stretches round each block: its boxes, then windows before it, then windows after
        self._from = np.vstack(
            [self.starts[self.levels], np.maximum(places - reach, 0), places + 0 * reach + 1]
        ).T
        self._to = np.vstack(
            [self.ends[self.levels], places + 0 * reach, np.minimum(places + reach + 1, count)]
        ).T

    @cached_property
    def forum_signs(self) -> float:
        posts = sum(bool(_FORUM.search(box.names)) for box in self.layout.boxes[:_BOXES_SAMPLED])
        return float(np.log1p(posts + 5 * bool(_FORUM.search(self.head.title))))

    @cached_property
    def in_comments(self) -> NDArray[np.bool_]:
        flags = np.zeros(self.count, dtype=bool)
        for box in self.layout.boxes:
            if box.start and box.tag != "article" and COMMENTS.search(box.names):
                flags[box.start : box.end] = True
        return flags

    @cached_property
    def is_thread(self) -> bool:
        return self.forum_signs > 1 or bool(declared_types(self.head)[_DECLARED.index(_THREAD)])

    @cached_property
    def follows_article(self) -> NDArray[np.bool_]:
        """Readers' comments under an article, as against the replies in a thread."""
        has_begun = (self.prose * ~self.in_comments).cumsum() > _ARTICLE
        return np.asarray(self.in_comments & has_begun & (not self.is_thread))

    def _levels(self) -> Places:
        """For each block, the boxes round it, from the inside. Mere wrappers are passed over."""
        boxes, wider = self.layout.boxes, [0]
        for box in boxes[1:]:
            parent = boxes[box.parent]
            is_wrapper = parent.end - parent.start == box.end - box.start
            wider.append(wider[box.parent] if is_wrapper else box.parent)
        up, is_alone = np.array(wider), (self.ends - self.starts)[self.box] == 1
        levels = [np.where(is_alone, up[self.box], self.box)]
        while len(levels) < _LEVELS:
            levels.append(up[levels[-1]])
        return np.array(levels)

    def in_boxes(self, values: NDArray[Any]) -> NDArray[np.float64]:
        """For each box, the sum of its blocks' values."""
        totals = running(values)
        return np.asarray(totals.take(self.ends, axis=0) - totals.take(self.starts, axis=0))

    def around(self, values: NDArray[Any]) -> NDArray[np.float32]:
        """For each block and each stretch round it, the sum of the values."""
        totals = running(values).astype(np.float32)
        return np.asarray(totals.take(self._to, axis=0) - totals.take(self._from, axis=0))

    def over_ancestors(self, values: NDArray[Any]) -> NDArray[np.float64]:
        """For each block, the sums of the columns over all the boxes that hold it."""
        width = values.shape[1]
        size, offsets = (self.count + 1) * width, np.arange(width)
        opened, closed = (
            np.bincount((edges[:, None] * width + offsets).ravel(), values.ravel(), size)
            for edges in (self.starts, self.ends)
        )
        return (opened - closed).reshape(-1, width).cumsum(axis=0)[:-1]

    def best_box(self, worth: NDArray[Any]) -> Table:
        """For each block: whether it is in, before or after the box of the greatest worth."""
        best, places = int(self.in_boxes(worth).argmax()), np.arange(self.count)
        before, after = places < self.starts[best], places >= self.ends[best]
        return columns(~before & ~after, before, after)

    def features(self, model: Model) -> Table:
        blocks, boxes, sizes = self.layout.blocks, self.layout.boxes, self.sizes
        openings = [text[:OPENING] for text in self.texts]
        words = model.cues["words"].table(openings)
        names = model.cues["names"].table([box.names for box in boxes])
        inline = model.cues["names"].table([block.names for block in blocks])
        hidden = np.array([box.is_hidden for box in boxes])

        # Names such as `with-sidebar` sit on wrappers too, so the wider a box, the less they say.
        mass = self.prose + 0.2 * sizes
        narrow = 1 - self.in_boxes(mass)[:, None] / mass.sum()
        against, in_favour = np.minimum(names[:, :2], 0), np.maximum(names[:, ::2], 0)
        of_boxes = columns(
            against * narrow,
            against**2,
            in_favour,
            names[:, :1] * narrow,
            hidden,
            hidden * narrow[:, 0],
            np.ones(len(boxes)),
            self.tags,
            self.tags[:, 11:17] * narrow,
        )
        inherited = self.over_ancestors(of_boxes)
        doubt = inherited[:, 0]
        inherited = np.sign(inherited) * np.log1p(np.abs(inherited))

        own_tags, linked = self.tags[self.box, :_OWN_TAGS], sizes * self.link_share
        notice = self._notices()
        images = np.log1p([block.images for block in blocks])
        weighed = columns(
            sizes, linked, self.prose, sizes * words[:, 0], sizes * doubt, sizes * notice
        )
        counted = columns(np.ones(self.count), own_tags[:, 0], own_tags[:, 2:4].sum(axis=1), images)
        by_size, by_count = self.around(weighed), self.around(counted)
        trusted = self.prose * np.exp(doubt)
        worth = trusted - 0.5 * linked + 0.3 * sizes * np.maximum(doubt, -2)
        page = [
            np.log(self.count),
            np.log(sizes.sum()),
            np.log1p(trusted.sum()),
            linked.sum() / sizes.sum(),
        ]
        return columns(
            np.log(sizes),
            np.log1p(self.prose),
            self.link_share,
            self.characters[:, 1:] / sizes[:, None],
            np.log1p(self.characters[:, _STOP : _COMMA + 1]),
            self.last_character == _STOP,
            notice,
            images,
            words,
            inline,
            names[self.box],
            names[self.levels.T, :2],
            own_tags,
            inherited,
            np.log(np.bincount(self.sorts)[self.sorts[self.levels.T]]),
            self._repeats(),
            self._by_title(openings, own_tags[:, 1]),
            np.log1p(by_size[..., 0]),
            by_size[..., 1:] / (by_size[..., :1] + 10),
            np.log1p(by_count[:, :_LEVELS, 0]),
            by_count[..., 1:] / (by_count[..., :1] + 1),
            self.around(trusted)[:, :_LEVELS] / (trusted.sum() + 10),
            running(columns(trusted / (trusted.sum() + 10), sizes / sizes.sum()))[:-1],
            self.best_box(worth),
            self.best_box(trusted - 0.25 * sizes * (trusted == 0)),
            np.tile([*page, self.forum_signs, *declared_types(self.head)], (self.count, 1)),
            self.in_comments,
            self.follows_article,
        )

    def _notices(self) -> NDArray[np.bool_]:
        """Whether each block opens in the words of a legal notice or a call to act."""
        return np.array([_IS_NOTICE[text[: 2 * OPENING]] for text in self.texts])

    def _repeats(self) -> Table:
        """How often each text occurs in the page, and whether it has before."""
        first: dict[str, int] = {}
        places = np.array([first.setdefault(text, n) for n, text in enumerate(self.texts)])
        return columns(np.log(np.bincount(places)[places]), places != np.arange(self.count))

    def _by_title(self, openings: list[str], is_h1: Table) -> Table:
        """Where each block lies from the headline, and whether the head's summary quotes it."""
        meta = self.head.meta
        title = f"{self.head.title} {meta.get('og:title', '')}"
        summary = f"{meta.get('description', '')} {meta.get('og:description', '')}"
        in_title = np.array([len(text) > 5 and text in title for text in openings])
        quoted = np.array([len(text) > 20 and text[:30] in summary for text in openings])
        merit = in_title * np.log(self.sizes) * (1.2 - self.link_share) + 2 * is_h1
        distance = (np.arange(self.count) - merit.argmax()) * merit.any()
        return columns(
            in_title,
            quoted,
            distance > 0,
            distance < 0,
            np.log1p(np.abs(distance)),
            quoted.cumsum() > 0,
        )

    def context_features(self, first: Table) -> Table:
        """What a first guess at every block says of each one's surroundings."""
        sizes = self.sizes
        content = first * sizes
        total = content.sum() + 10
        sums = self.around(columns(content, sizes, first, np.ones(self.count)))
        sort = self.sorts[self.box]
        alike, alike_size = np.bincount(sort, content)[sort], np.bincount(sort, sizes)[sort]
        held = self.in_boxes(columns(content, sizes))
        of_sort = columns(*(np.bincount(self.sorts, column) for column in held.T))[self.sorts]
        cousins = of_sort[self.levels.T]
        return columns(
            first,
            np.log((first + 0.01) / (1.01 - first)),
            sums[..., 0] / (sums[..., 1] + 1),
            sums[..., 2] / (sums[..., 3] + 0.1),
            sums[..., 0] / total,
            alike / alike_size,
            alike / total,
            cousins[..., 0] / (cousins[..., 1] + 1),
            np.minimum(cousins[..., 0] / total, 1),
            np.log(np.bincount(sort)[sort]),
            running(content)[:-1] / total,
            1 - running(content)[1:] / total,
            self.best_box(content - 0.5 * sizes),
            self.best_box(content - 0.25 * sizes),
            np.tile([np.log(total), first.max(), first @ content / total], (self.count, 1)),
            self.follows_article,
        )
