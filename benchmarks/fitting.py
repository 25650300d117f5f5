"""Maximum likelihood for the blends of models/weights.json, with each weight's sign fixed."""

import numpy as np
from scipy.optimize import minimize

from topic_crawler.model.weights import sigmoid
from topic_crawler.model.whole_sites import SUREST

_SHRINK = 0.002
# No other feature may count against a page.
_AGAINST = {"parent_count", "tunnel"}
_AGAINST |= {"other_terms", "other_words", "singled_out", "is_section"}
_AGAINST |= {"rarity", "rare_related", "sentence_density", "articles"}
_EITHER_WAY = {"length", "link_share", "to_list", "from_front", "terms"}
_EITHER_WAY |= {"examples", "negatives", "no_words", "sentence"}
# The labelled webs have few hosts, and that flatters a host's size. On a web of many, such as the
# generated one, the crawl then sticks to its first hosts, where it needs the anchors.
_LIMITS = {"host_share": (0, 0.1), "anchor_bayes": (0.25, np.inf), "anchor_as_title": (1.2, np.inf)}
# No labelled site has a name that fits only some of its pages, so the fit cannot learn this one.
_LIMITS |= {"two_subjects": (-np.inf, -40)}
# A good link is fetched at once and a bad one waits through many cycles, so the frontiers
# understate the user's words in an anchor, a list's next page, and a site's record.
_LIMITS |= {"anchor_terms": (1.2, np.inf), "to_named_list": (1, np.inf), "hope": (1, np.inf)}
_LIMITS |= {"next_page": (2, np.inf)}
# Few tuning topics are a category by its very name, as users' topics often are.
_LIMITS |= {"list_name": (2.4, np.inf), "list_level": (-0.3, 0)}
_LIMITS |= dict.fromkeys(_EITHER_WAY, (-np.inf, np.inf)) | dict.fromkeys(_AGAINST, (-np.inf, 0))
LINK_LIMITS = _LIMITS | {"list_name": (4.6, np.inf)}


class _Standardised:
    """A blend's features at mean 0 and spread 1, on which the optimiser does best."""

    def __init__(self, names, rows, limits=_LIMITS):
        self._names, flat = names, rows.reshape(-1, len(names))
        self._centre = np.nanmean(flat, axis=0, dtype=float)
        self._spread = np.nanstd(flat, axis=0, dtype=float) + 1e-6
        self.rows = np.nan_to_num((rows - self._centre) / self._spread)
        ranges = (limits.get(name, (0, np.inf)) for name in names)
        self.bounds = list(map(np.multiply, ranges, self._spread))

    def weights(self, slopes, bias):
        slopes = slopes / self._spread
        values = [*slopes.tolist(), float(bias - slopes @ self._centre)]
        return dict(zip([*self._names, "bias"], values, strict=True))


def fit_logistic(names, rows, labels, emphasis, groups=None, limits=_LIMITS):
    """Each of the `groups` has a bias of its own, and the blend gets their mean."""
    used = emphasis > 0
    table, labels = _Standardised(names, rows[used], limits), labels[used]
    emphasis, count = emphasis[used] / emphasis.sum(), len(names)
    group = np.unique((0 * used if groups is None else groups)[used], return_inverse=True)[1]
    scale = np.sqrt(np.bincount(group, emphasis))

    def loss(values):
        slopes = values[:count]
        log_odds = table.rows @ slopes + (values[count:] / scale)[group]
        error = emphasis * (sigmoid(log_odds) - labels)
        value = emphasis @ (np.logaddexp(0, log_odds) - labels * log_odds)
        gradient = [error @ table.rows + _SHRINK * slopes, np.bincount(group, error) / scale]
        return value + _SHRINK * slopes @ slopes / 2, np.concatenate(gradient)

    bounds = table.bounds + [(None, None)] * len(scale)
    best = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x
    return table.weights(best[:count], best[count:] @ scale)


def fit_median(names, rows, shares, emphasis):
    """A logistic curve through shares, at the least absolute error."""

    def loss(values):
        errors = sigmoid(rows @ values[:-1] + values[-1]) - shares
        smooth = np.sqrt(errors**2 + 0.03**2)
        return emphasis @ smooth / emphasis.sum() + _SHRINK * values[:-1] @ values[:-1]

    best = minimize(loss, np.zeros(len(names) + 1)).x
    return dict(zip([*names, "bias"], best.tolist(), strict=True))


def _combined(scale, folders, has_topic, has_words):
    """As in `rank.relevance`. `folders` has two log-odds for each page, and the higher counts."""
    page, whole = sigmoid(scale), SUREST * sigmoid(folders.max(axis=1)) * has_words
    return page, whole, np.clip(1 - (1 - page * has_topic) * (1 - whole), 1e-6, 1 - 1e-6)


def _log_odds(blend, rows):
    *slopes, bias = blend.values()
    return np.nan_to_num(rows) @ slopes + bias


def _has_words(rows):
    return ~np.isnan(rows["whole"][:, 0, 0])


def relevance_of(weights, rows):
    scale, folders, presence = (
        _log_odds(weights[blend], rows[blend]) for blend in ("scale", "whole", "presence")
    )
    return _combined(scale, folders, sigmoid(presence), _has_words(rows))[-1]


def fit_relevance(weights, rows, labels, emphasis):
    """The blends `scale` and `whole` together, as a label does not say which of them it is for."""
    used, blends = emphasis > 0, ("scale", "whole")
    tables = [_Standardised(list(weights[blend])[:-1], rows[blend][used]) for blend in blends]
    has_topic = sigmoid(_log_odds(weights["presence"], rows["presence"][used]))
    has_words, labels = _has_words(rows)[used], labels[used]
    emphasis = emphasis[used] / emphasis.sum()
    ends = np.cumsum([len(table.bounds) + 1 for table in tables])
    shrink = np.full(ends[-1], _SHRINK / 4)
    shrink[ends - 1] = 0

    def loss(values):
        parts = zip(tables, np.split(values, ends[:-1]), strict=True)
        scale, folders = (table.rows @ part[:-1] + part[-1] for table, part in parts)
        page, whole, both = _combined(scale, folders, has_topic, has_words)
        error = emphasis * (both - labels) / (both * (1 - both))
        errors = (
            error * (1 - whole) * has_topic * page * (1 - page),
            error * (1 - page * has_topic) * whole * (1 - whole / SUREST),
        )
        features = tables[0].rows, tables[1].rows[np.arange(len(labels)), folders.argmax(axis=1)]
        gradient = [np.append(e @ x, e.sum()) for e, x in zip(errors, features, strict=True)]
        value = -emphasis @ np.log(np.where(labels, both, 1 - both))
        return value + shrink @ values**2 / 2, np.concatenate(gradient) + shrink * values

    start = np.zeros(ends[-1])
    start[0], start[-1] = 1, -3
    bounds = [bound for table in tables for bound in (*table.bounds, (None, None))]
    best = np.split(minimize(loss, start, jac=True, bounds=bounds).x, ends[:-1])
    return {
        blend: table.weights(part[:-1], part[-1])
        for blend, table, part in zip(blends, tables, best, strict=True)
    }
