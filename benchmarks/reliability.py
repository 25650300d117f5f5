"""A reliability curve: of the pages with each relevance, the share that is on topic."""

import numpy as np

from topic_crawler.app.evaluate.chart import Chart
from topic_crawler.terminal import table

_BINS = 10


def report(relevance, pages, path):
    """Prints the curve for all pages and for each web, and draws the first."""
    bins = np.minimum(relevance * _BINS, _BINS - 1).astype(int)

    def means(values, among=True):
        emphasis = pages.emphasis * among
        totals = np.bincount(bins, emphasis * values, _BINS)
        return totals / np.maximum(np.bincount(bins, emphasis, _BINS), 1e-12)

    def row(name, among):
        shares = np.bincount(bins, pages.emphasis * among, _BINS) / (pages.emphasis * among).sum()
        found = means(pages.labels, among)
        error = shares @ np.abs(found - means(relevance, among))
        return [name, *(f"{value:.2f}" for value in (*found, error))]

    rows = [row("all", True), *(row(web, pages.webs == web) for web in np.unique(pages.webs))]
    print(table(["web", *(f"{n / _BINS:g}-" for n in range(_BINS)), "mean error"], rows))
    steps = np.arange(1, 101) / 100
    curves = {
        "ideal": steps,
        "measured": np.interp(steps, means(relevance), means(pages.labels)),
    }
    chart = Chart("Share on topic, on webs left out of the fit", "Relevance", curves, 1)
    path.write_bytes(chart.drawn("svg"))
