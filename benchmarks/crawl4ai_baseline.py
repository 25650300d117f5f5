"""Crawl4AI as a baseline for speed: breadth first, with no browser and no delay, to Markdown.

    uv run --no-project --with crawl4ai python benchmarks/crawl4ai_baseline.py SEEDS_FILE PAGES

It starts from the first seed, and fetches through `http_proxy`, which is to replay a web.
"""

import asyncio
import os
import sys
from pathlib import Path

os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"  # or importing it downloads a price list

from crawl4ai import AsyncWebCrawler, CacheMode, CrawlerRunConfig, ProxyConfig
from crawl4ai.async_crawler_strategy import AsyncHTTPCrawlerStrategy
from crawl4ai.deep_crawling import BFSDeepCrawlStrategy, FilterChain, URLPatternFilter


async def main(seeds, pages):
    strategy = BFSDeepCrawlStrategy(
        max_depth=50,
        max_pages=int(pages),
        include_external=True,
        filter_chain=FilterChain([URLPatternFilter([r"^http://[^/]+\.test(?:[:/?]|$)"])]),
    )
    config = CrawlerRunConfig(
        deep_crawl_strategy=strategy,
        proxy_config=ProxyConfig(server=os.environ["http_proxy"]),
        cache_mode=CacheMode.BYPASS,
        semaphore_count=16,
        mean_delay=0,
        max_range=0,
        stream=True,
        verbose=False,
    )
    characters = 0
    async with AsyncWebCrawler(crawler_strategy=AsyncHTTPCrawlerStrategy()) as crawler:
        async for page in await crawler.arun(Path(seeds).read_text().split()[0], config=config):
            characters += len(page.markdown or "")
    print(f"{characters:,} characters of Markdown")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
