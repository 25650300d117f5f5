"""Scrapy's exporters, where a page's fields need more than they do."""

import json
from typing import Any

from scrapy import exporters

from topic_crawler.page import DETAILS


class XmlItemExporter(exporters.XmlItemExporter):
    """Scrapy would make an element's name of each fact's label, which is crawled text."""

    def serialize_field(self, field: Any, name: str, value: Any) -> Any:
        if name == "facts" and isinstance(value, dict):
            value = [{"label": label, "value": stated} for label, stated in value.items()]
        return super().serialize_field(field, name, value)


class CsvItemExporter(exporters.CsvItemExporter):
    """Scrapy would write posts and facts as Python shows them. They are JSON, as in `export`."""

    def serialize_field(self, field: Any, name: str, value: Any) -> Any:
        if name in DETAILS and isinstance(value, list | dict):
            return json.dumps(value, ensure_ascii=False, default=str) if value else ""
        return super().serialize_field(field, name, value)
