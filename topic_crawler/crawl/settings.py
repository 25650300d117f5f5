"""This project's Scrapy settings. `TopicSpider` brings its own components; see `addon.py`."""

import os

from topic_crawler.crawl.processes import ONE_THREAD

for _name, _value in ONE_THREAD.items():
    os.environ.setdefault(_name, _value)

BOT_NAME = "topic-crawler"
SPIDER_MODULES = ["topic_crawler.spiders"]
COMMANDS_MODULE = "topic_crawler.crawl.commands"
LOG_LEVEL = "WARNING"
LOG_VERSIONS: list[str] = []
DEFAULT_DROPITEM_LOG_LEVEL = "DEBUG"

# For `scrapy fetch` and `scrapy shell`
ROBOTSTXT_OBEY = True
TELNETCONSOLE_ENABLED = False
REMOTE_CONTROL_ENABLED = False
