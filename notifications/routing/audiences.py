"""The next people of each event's audience: its sources merged, without those it leaves out."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from notifications.events.audience import BY_NAME, Source
from notifications.recipients.engagement import entity_key
from notifications.recipients.people import numbers_of
from notifications.recipients.topics import topic_numbers
from notifications.routing.member_sets import (
    ENGAGED,
    EVERYONE,
    SUBSCRIBERS,
    TOP,
    MemberSet,
    Page,
    Stretch,
    union,
)

LAST_NUMBER = 2**62
_SMALLEST_PAGE = 500


class Query(NamedTuple):
    tenant_id: int
    sources: Sequence[Source]
    named: Sequence[int]  # Ascending.
    excepted: Sequence[str]
    actor: str | None
    stretch: Stretch


class Chunk(NamedTuple):
    people: Sequence[int]  # Ascending.
    sources: dict[int, list[int]] | None  # For each person, if the event has more than one.
    reached: int


def next_chunks(queries: Sequence[Query]) -> list[Chunk]:
    pages = _source_pages(queries)
    left_out = _left_out(queries)
    chunks = []
    for position, query in enumerate(queries):
        excepted, actor = left_out.get(position, (set(), None))
        own = pages[position]
        reached = min((page.reached for page in own), default=query.stretch.up_to)
        if len(own) == 1:
            people, sources = own[0].people, None
            if actor and query.sources[0] != BY_NAME:
                excepted = excepted | {actor}
        else:
            sources = defaultdict(list)
            for index, page in enumerate(own):
                for person in page.people:
                    if person <= reached and (person != actor or query.sources[index] == BY_NAME):
                        sources[person].append(index)
            people = sorted(sources)
        if len(people) > query.stretch.size:
            people = people[: query.stretch.size]
            reached = people[-1]
        chunks.append(
            Chunk([p for p in people if p not in excepted] if excepted else people, sources, reached)
        )
    return chunks


def _source_pages(queries: Sequence[Query]) -> list[list[Page]]:
    keys: dict[int, set[str]] = defaultdict(set)
    for query in queries:
        keys[query.tenant_id].update(source.topic for source in query.sources if source.topic)
    topics = {tenant_id: topic_numbers(tenant_id, wanted) for tenant_id, wanted in keys.items()}
    pages: list[list[Page]] = []
    plain: dict[MemberSet, list[tuple[int, int, int, Stretch]]] = defaultdict(list)
    for position, query in enumerate(queries):
        stretch, own = query.stretch, []
        if len(query.sources) > 1:
            stretch = stretch._replace(size=max(_SMALLEST_PAGE, stretch.size // len(query.sources)))
        for index, source in enumerate(query.sources):
            own.append(Page([], stretch.up_to))
            if source == BY_NAME:
                own[index] = _named(query.named, query.stretch)
            elif source.everyone:
                plain[EVERYONE].append((position, index, query.tenant_id, stretch))
            elif (topic := topics[query.tenant_id].get(source.topic or "")) is None:
                continue
            elif source.top_only or source.engaged_with:
                own[index] = _interested(query.tenant_id, topic, source, stretch)
            else:
                plain[SUBSCRIBERS].append((position, index, topic, stretch))
        pages.append(own)
    for members, requests in plain.items():
        for (position, index, *_), page in zip(
            requests, members.pages([r[2:] for r in requests]), strict=True
        ):
            pages[position][index] = page
    return pages


def _named(people: Sequence[int], stretch: Stretch) -> Page:
    start, end = bisect_right(people, stretch.after), bisect_right(people, stretch.up_to)
    if end - start <= stretch.size:
        return Page(list(people[start:end]), stretch.up_to)
    return Page(list(people[start : start + stretch.size]), people[start + stretch.size - 1])


def _interested(tenant_id: int, topic: int, source: Source, stretch: Stretch) -> Page:
    """The set whose page reaches furthest is the sparsest: it leads, the rest are probed."""
    sets = [(SUBSCRIBERS, [topic], stretch.at)]
    if source.top_only:
        sets.append((TOP, [topic], stretch.at))
    if source.engaged_with:
        entities = [entity_key(tenant_id, entity) for entity in source.engaged_with]
        sets.append((ENGAGED, entities, stretch.at - timedelta(seconds=source.within_seconds)))
    pages = []
    for members, keys, at in sets:
        each = stretch._replace(at=at, size=max(min(stretch.size, _SMALLEST_PAGE), stretch.size // len(keys)))
        pages.append(union(members.pages([(key, each) for key in keys])))
    leader = max(range(len(sets)), key=lambda index: (pages[index].reached, -len(pages[index].people)))
    people, reached = pages[leader]
    for index, (members, keys, at) in enumerate(sets):
        if index != leader and people:
            people = members.among(people, keys, at)
    return Page(people, reached)


def _left_out(queries: Sequence[Query]) -> dict[int, tuple[set[int], int | None]]:
    """By position: the numbers in `except`, and the actor's where a topic could reach them."""
    asking = {
        position: query
        for position, query in enumerate(queries)
        if query.excepted or (query.actor and any(source != BY_NAME for source in query.sources))
    }
    ids: dict[int, set[str]] = defaultdict(set)
    for query in asking.values():
        ids[query.tenant_id].update(query.excepted, [query.actor] if query.actor else ())
    numbers = {tenant_id: numbers_of(tenant_id, wanted) for tenant_id, wanted in ids.items()}
    left_out = {}
    for position, query in asking.items():
        known = numbers[query.tenant_id]
        left_out[position] = {known[p] for p in query.excepted if p in known}, known.get(query.actor or "")
    return left_out
