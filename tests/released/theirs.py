"""A user's own code, which the released crawls name. Tests import it only to resume one."""


class Shallow:
    def score(self, links):
        return links["prediction"] / (1 + links["depth"])


class Advisor:
    def grade(self, topic, questions):
        return [float("solar" in question.url) for question in questions]


class Fields:
    def process_item(self, item):
        return {**item, "words": len(item["text"].split()), "tags": ["a", "b"]}
