"""Pages and lists that scripts complete."""

import json

from tests.running import json_lines
from tests.sites import FILLER, Reply, page, prose, solar

MENU = "<nav>" + "".join(f'<a href="/menu/{word}">{word}</a> ' for word in FILLER[:12]) + "</nav>"
NEXT_BATCH = """fetch('/batch').then(r => r.text())
    .then(t => document.querySelector('ul').insertAdjacentHTML('beforeend', t))"""


def text(name):
    return json.dumps("".join(f"<p>{prose('solar', (name, n))}" for n in range(3)))


def test_with_render_what_scripts_add_is_read(chromium, site, crawler, cli):
    texts = {
        "data": f"{MENU}<div id=app></div><script>app.innerHTML = {text('data')}</script>",
        "rest": f"<article id=a><p>{prose('solar', 0)}</article>"
        f"<script>a.innerHTML += {text('rest')}</script>",
        "shadow": "<div id=app></div>"
        f"<script>app.attachShadow({{mode: 'open'}}).innerHTML = {text('shadow')}</script>",
        "style": "<div id=app></div><script>const css = document.createElement('link');"
        "Object.assign(css, {rel: 'stylesheet', href: '/route.css'});"
        f"css.onload = () => app.innerHTML = {text('style')}; document.head.append(css)</script>",
    }
    lists = {
        "button": f'<button onclick="{NEXT_BATCH}">Load more</button><script>0</script>',
        "scroll": '<div style="height: 4000px"></div>'
        f"<script>addEventListener('scroll', () => {NEXT_BATCH}, {{once: true}})</script>",
    }
    site.pages = {f"http://{name}.test/": markup for name, markup in texts.items()}
    for name, more in lists.items():
        site.pages[f"http://{name}.test/"] = page("News", prose("solar", name), ["/1"]) + more
    seeds = ",".join(site.pages)
    for name in lists:
        batch = '<li><a href="/8">solar</a><li><a href="/9">solar</a>'
        site.pages[f"http://{name}.test/batch"] = Reply(batch)
    crawler.run(seeds=seeds, keywords="solar", threshold=0, render="true", deny="/menu/")
    rows = {row["url"]: row["text"] for row in json_lines(cli("export", crawler.location).out)}
    for name in texts:
        assert prose("solar", (name, 2)) in rows[f"http://{name}.test/"]
    assert {f"http://{name}.test/9" for name in lists} <= set(site.fetched())


def test_a_pages_only_frame_is_followed_with_no_browser(site, crawler):
    frame = '<title>Blog</title><iframe src="/view?id=7"></iframe><script>var blog = 7</script>'
    site.pages = {"http://a.test/": frame, "http://a.test/view?id=7": solar(7)}
    assert "1 kept" in crawler.run(seeds="http://a.test/", keywords="solar", threshold=0)
