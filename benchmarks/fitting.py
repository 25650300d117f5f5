"""Maximum likelihood for the blends of models/weights.json, with each weight's sign fixed."""

import numpy as np
from scipy.optimize import minimize

from topic_crawler.rank.whole_sites import SUREST
from topic_crawler.topic.weights import sigmoid

_SHRINK = 0.002
# No other feature may count against a page.
_AGAINST = {"parent_count", "tunnel", "list_level"}
_AGAINST |= {"other_terms", "far_term", "selective_term", "singled_out", "is_section"}
_EITHER_WAY = {"length", "link_share", "to_list", "terms"}
_EITHER_WAY |= {"examples", "negatives", "no_words", "sentence"}
# The labelled webs have few hosts, and that flatters a host's size. On a web of many, such as the
# generated one, the crawl then sticks to its first hosts, where it needs the anchors.
_LIMITS = {"host_share": (0, 0.3), "anchor_bayes": (0.25, np.inf), "anchor_as_title": (1.2, np.inf)}
_LIMITS |= dict.fromkeys(_EITHER_WAY, (-np.inf, np.inf)) | dict.fromkeys(_AGAINST, (-np.inf, 0))


class _Standardised:
    """A blend's features at mean 0 and spread 1, on which the optimiser does best."""

    def __init__(self, names, rows):
        self._names, flat = names, rows.reshape(-1, len(names))
        self._centre = np.nanmean(flat, axis=0, dtype=float)
        self._spread = np.nanstd(flat, axis=0, dtype=float) + 1e-6
        self.rows = np.nan_to_num((rows - self._centre) / self._spread)
        limits = (_LIMITS.get(name, (0, np.inf)) for name in names)
        self.bounds = list(map(np.multiply, limits, self._spread))

    def weights(self, slopes, bias):
        slopes = slopes / self._spread
        values = [*slopes.tolist(), float(bias - slopes @ self._centre)]
        return dict(zip([*self._names, "bias"], values, strict=True))


def fit_logistic(names, rows, labels, emphasis, groups=None):
    """Each of the `groups` has a bias of its own, and the blend gets their mean."""
    used = emphasis > 0
    table, labels = _Standardised(names, rows[used]), labels[used]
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


def _combined(scale, presence, folders, has_words):
    """As in `rank.relevance`. `folders` has two log-odds for each page, and the higher counts."""
    page, site = sigmoid(scale), sigmoid(presence)
    whole = SUREST * sigmoid(folders.max(axis=1)) * has_words
    return page, site, whole, np.clip(1 - (1 - page * site) * (1 - whole), 1e-6, 1 - 1e-6)


def relevance_of(weights, tables):
    def log_odds(blend):
        *slopes, bias = weights[blend].values()
        return np.nan_to_num(tables[blend]) @ slopes + bias

    has_words = ~np.isnan(tables["whole"][:, 0, 0])
    return _combined(*map(log_odds, ("scale", "presence", "whole")), has_words)[-1]


def fit_relevance(names, rows, labels, emphasis):
    """The blends `scale`, `presence` and `whole` together, as only their product has a label."""
    used = emphasis > 0
    tables = [_Standardised(names[blend], rows[blend][used]) for blend in names]
    has_words, labels = ~np.isnan(rows["whole"][used, 0, 0]), labels[used]
    emphasis = emphasis[used] / emphasis.sum()
    ends = np.cumsum([len(table.bounds) + 1 for table in tables])
    shrink = np.full(ends[-1], _SHRINK / 4)
    shrink[ends - 1] = 0

    def loss(values):
        parts = zip(tables, np.split(values, ends[:-1]), strict=True)
        log_odds = [table.rows @ part[:-1] + part[-1] for table, part in parts]
        page, site, whole, both = _combined(*log_odds, has_words)
        error = emphasis * (both - labels) / (both * (1 - both))
        by_page = error * (1 - whole) * page * site
        errors = by_page * (1 - page), by_page * (1 - site)
        errors += (error * (1 - page * site) * whole * (1 - whole / SUREST),)
        folder = tables[2].rows[np.arange(len(labels)), log_odds[2].argmax(axis=1)]
        features = tables[0].rows, tables[1].rows, folder
        gradient = [np.append(e @ x, e.sum()) for e, x in zip(errors, features, strict=True)]
        value = -emphasis @ np.log(np.where(labels, both, 1 - both))
        return value + shrink @ values**2 / 2, np.concatenate(gradient) + shrink * values

    start = np.zeros(ends[-1])
    start[0], start[ends[1] - 1], start[-1] = 1, 2, -3
    bounds = [bound for table in tables for bound in (*table.bounds, (None, None))]
    best = np.split(minimize(loss, start, jac=True, bounds=bounds).x, ends[:-1])
    return {
        blend: table.weights(part[:-1], part[-1])
        for blend, table, part in zip(names, tables, best, strict=True)
    }
