"""Teaching a site's model with each page that is committed."""

from collections.abc import Iterable, Sequence

from topic_crawler import urls
from topic_crawler.extraction.site_reader import TemplateUse
from topic_crawler.extraction.template_samples import Sample
from topic_crawler.extraction.template_voting import fit
from topic_crawler.extraction.templates import (
    MAX_SAMPLES,
    MIN_SAMPLES,
    Template,
    forum_of,
    is_near_page_model,
    match_of,
    outcome,
    pack,
    templates_of,
    unpack_sample,
)
from topic_crawler.reasons import Reason
from topic_crawler.store.batch import Batch
from topic_crawler.store.pages import Part
from topic_crawler.store.records import PageRow, SiteRow

MAX_TEMPLATES = 30  # of one host


def load_templates(batch: Batch, uses: Iterable[tuple[int, TemplateUse]]) -> None:
    """Asks for what `learn_template` will need, for these hosts and their pages."""
    sampled = [(host, use) for host, use in uses if use.sample]
    batch.load_sites({host for host, _ in sampled})
    batch.load_samples({use.template for _, use in sampled} - {0})


def learn_template(batch: Batch, row: PageRow, use: TemplateUse) -> None:
    """Notes a page's template, and has those pages read again that it now reads differently."""
    if (sample := use.sample) is None:
        batch.save_part(Part.TEMPLATE, row.number, use.template or None)
        return
    known = templates_of(batch.site(row.host).templates)
    template = match_of(known, sample)
    # All the lines of a copy repeat, and so does the headline of an article in parts.
    is_a_part = row.drop_reason == Reason.PART and not sample.markup
    may_vote = not (row.is_duplicate or is_a_part or sample.is_comments)
    if may_vote and not (template and template.is_final):
        template = _add_sample(batch, row, sample, known, template)
    batch.save_part(Part.TEMPLATE, row.number, template.id if template else None)
    forum = None if sample.markup or use.is_known_to_forum else forum_of(known)
    if forum and sample.pattern in forum.forum_patterns:  # it was under way as that was learnt
        batch.save_part(Part.REREAD, row.number, 1)
    elif template and template.is_usable and outcome(template, sample) != use.outcome:
        read_by = next((other for other in known if other.id == use.template), None)
        _ask_to_reread(batch, row, sample, read_by, template)
    else:
        batch.save_part(Part.REREAD, row.number, None)


def _ask_to_reread(
    batch: Batch, row: PageRow, sample: Sample, old: Template | None, new: Template
) -> None:
    """An off-topic page whose text would hardly change waits until it is on topic, if ever."""
    is_near = is_near_page_model(old, sample) and is_near_page_model(new, sample)
    batch.save_part(Part.REREAD, row.number, int(row.relevant or not is_near))


def _add_sample(
    batch: Batch, row: PageRow, sample: Sample, known: Sequence[Template], old: Template | None
) -> Template:
    # A page that began one template may fit it no longer, and must not begin that one again.
    identity = old.id if old else urls.number(f"{row.url} {[other.id for other in known]}")
    stored = batch.samples(identity) if old else {}
    earlier = {number: unpack_sample(packed) for number, packed in stored.items()}
    if old and (row.number in earlier or any(map(sample.is_twin_of, earlier.values()))):
        return old
    template = fit(identity, [*earlier.values(), sample])
    outdated = [
        n for n, other in earlier.items() if outcome(template, other) != outcome(old, other)
    ]
    for sampled in batch.numbered(outdated):
        _ask_to_reread(batch, sampled, earlier[sampled.number], old, template)
    if outdated:  # copies and twins have no sample to tell by, and may be none once read rightly
        for number in batch.read_by(row.host, identity) - earlier.keys():
            batch.save_part(Part.REREAD, number, 1)
    _reread_forum(batch, row.host, template.forum_patterns - (old.forum_patterns if old else set()))
    batch.save_sample(identity, row.number, pack(sample))
    others = [other for other in known if other.id != identity]
    if template.samples in (MIN_SAMPLES, MAX_SAMPLES):
        others = [other for other in others if not _absorb(batch, template, other)]
    if len(others) >= MAX_TEMPLATES:  # of those with the fewest pages, the oldest gives way
        others.remove(rarest := min(others, key=lambda other: other.samples))
        batch.forget_samples(rarest.id)
    if template.is_final:
        batch.forget_samples(identity)
    batch.save_site(SiteRow(row.host, pack([*others, template])))
    return template


def _reread_forum(batch: Batch, host: int, patterns: set[str]) -> None:
    """Threads of one post, and members' pages, can only be told once the forum is known."""
    for number, url in batch.articles_and_lists(host) if patterns else ():
        if urls.pattern(url) in patterns:
            batch.save_part(Part.REREAD, number, 1)


def _absorb(batch: Batch, template: Template, other: Template) -> bool:
    """Pages that began a template of their own may fit this one, now that it is better known."""
    if other.is_usable or other.markup or template.markup:
        return False
    samples = batch.samples(other.id)
    if not all(match_of([template], unpack_sample(packed)) for packed in samples.values()):
        return False
    for number in samples:
        batch.save_part(Part.REREAD, number, 1)
    batch.forget_samples(other.id)
    return True
