"""Turning decisions into inbox items, deliveries and digest members, in the transaction that made them."""

from collections.abc import Sequence
from datetime import datetime

from notifications.core.lanes import Lane, at_once
from notifications.core.vocabulary import Channel, Priority
from notifications.delivery import queue
from notifications.delivery.digest_members import add_members
from notifications.delivery.models import Phase
from notifications.inbox.writing import NewItem, add_items
from notifications.intents.codes import Reason, State
from notifications.intents.facts import Case, Decision, Notice


def lane_of(notice: Notice, channel: Channel) -> Lane:
    return Lane(channel, Priority.BULK if notice.event.large else notice.kind.spec.priority)


def inbox_item(case: Case, now: datetime) -> NewItem:
    notice = case.notice
    return case.person.number, now, notice.event.number, notice.group_key, notice.kind.id


def place(cases: Sequence[Case], decisions: Sequence[Decision], now: datetime) -> None:
    items, deliveries, members = [], [], []
    due_now = at_once(now)
    for case, decision in zip(cases, decisions, strict=True):
        if decision.state is State.DELIVERED:
            items.append(inbox_item(case, now))
            continue
        notice, person, channel = case.notice, case.person.number, case.channel
        event, version = notice.event.number, notice.kind.id
        if decision.state is State.DIGESTED and decision.until:
            wait = notice.kind.spec.channels[channel].unless_seen
            ready_at = now + wait if wait else due_now
            due_at = max(decision.until, ready_at)
            member = event, person, channel, version, case.sources, decision.digest_key, notice.tenant.id
            members.append((*member, due_at, ready_at))
        elif decision.destinations:
            lane, phase = lane_of(notice, channel).code, phase_of(decision)
            for destination in decision.destinations:
                key = event, person, channel, destination.number
                deliveries.append(
                    queue.NewItem(
                        *key, notice.tenant.id, version, lane, phase, decision.until or due_now, case.sources
                    )
                )
    add_items(items)
    queue.add(deliveries, now)
    add_members(members)


def phase_of(decision: Decision) -> Phase:
    return Phase.HELD if decision.reason is Reason.PAUSED else Phase.WAITING
