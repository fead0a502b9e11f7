"""Kafka, read in a consumer group. A record's value is the JSON, or the data of a binary CloudEvent."""

import logging
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from notifications.core.errors import Invalid, NotFound, Refusal
from notifications.core.fields import did_you_mean
from notifications.events.sources.consuming import BATCH, WAIT_SECONDS
from notifications.events.sources.messages import Message

logger = logging.getLogger(__name__)

_CONNECT_SECONDS = 10
_LAST_MILLISECOND = 10**13
_PROMISES = {
    "enable.auto.commit": "false",  # An offset is committed only once its event is stored.
    "isolation.level": "read_committed",  # An aborted transaction notifies nobody.
    "enable.partition.eof": "true",
}


class Kafka:
    outages: tuple[type[Exception], ...] = (KafkaException,)

    def __init__(
        self, brokers: str, topics: Sequence[str], group: str, *, from_start: bool, options: Mapping[str, str]
    ) -> None:
        config: dict[str, Any] = _PROMISES | {
            "bootstrap.servers": brokers,
            "group.id": group,
            "auto.offset.reset": "earliest" if from_start else "latest",
        }
        for name in config.keys() & options.keys():
            raise Invalid(f"Tidings sets {name} itself; take it out of the Kafka configuration.")
        self._unfinished: set[tuple[Any, Any]] | None = None  # Partitions whose end has not been seen.
        self._next_offsets: dict[tuple[Any, Any], int] = {}
        try:
            self._consumer = Consumer({"client.id": "tidings", "logger": logger, **options, **config})
        except KafkaException as error:
            raise Invalid(f"The Kafka configuration is faulty: {error.args[0].str()}") from None
        try:
            self._require(topics)
        except Refusal:
            self._consumer.poll(0)  # Logs the cause, such as a refused password.
            self._consumer.close()
            raise
        self._consumer.subscribe(list(topics), on_assign=self._assigned)

    def read(self) -> list[Message] | None:
        first = self._consumer.poll(WAIT_SECONDS)
        records: list[Any] = [] if first is None else [first, *self._consumer.consume(BATCH - 1, 0)]
        messages, self._next_offsets = [], {}
        for record in records:
            partition, error = (record.topic(), record.partition()), record.error()
            if error is None:
                messages.append(_message(record))
                self._next_offsets[partition] = record.offset() + 1
            elif error.code() == KafkaError._PARTITION_EOF:
                (self._unfinished or set()).discard(partition)
            elif error.fatal():
                raise Refusal(f"Kafka cannot be used: {error.str()}")
            else:
                logger.warning("Kafka reports: %s", error.str())
        return None if not records and self._unfinished == set() else messages

    def acknowledge(self) -> None:
        offsets = [TopicPartition(*partition, offset) for partition, offset in self._next_offsets.items()]
        self._consumer.commit(offsets=offsets, asynchronous=False)

    def close(self) -> None:
        self._consumer.close()

    def _assigned(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        self._unfinished = (self._unfinished or set()) & _keys(consumer.assignment()) | _keys(partitions)

    def _require(self, topics: Sequence[str]) -> None:
        try:
            known = self._consumer.list_topics(timeout=_CONNECT_SECONDS).topics
        except KafkaException as error:
            raise Refusal(f"Kafka cannot be used: {error.args[0].str()}") from None
        for topic in topics:
            if topic not in known:
                raise NotFound(f"Kafka shows no topic '{topic}'.{did_you_mean(topic, known)}")


def _keys(partitions: list[TopicPartition]) -> set[tuple[Any, Any]]:
    return {(partition.topic, partition.partition) for partition in partitions}


def _message(record: Any) -> Message:
    milliseconds = record.timestamp()[1]
    at = datetime.fromtimestamp(milliseconds / 1000, UTC) if 0 < milliseconds < _LAST_MILLISECOND else None
    source = f"kafka:{record.topic()}:{record.partition()}:{record.offset()}"
    return Message(source, at, record.value() or b"", _cloud_attributes(record))


def _cloud_attributes(record: Any) -> dict[str, str]:
    try:
        headers = {
            name.lower(): (value or b"").decode(errors="replace") for name, value in record.headers() or ()
        }
    except (UnicodeDecodeError, SystemError):  # The library's answer to a header name that is not UTF-8.
        return {}
    content_type = headers.get("content-type", "")
    if "ce_specversion" not in headers or content_type.lower().startswith("application/cloudevents"):
        return {}
    attributes = {name[3:]: value for name, value in headers.items() if name.startswith("ce_")}
    return attributes | ({"datacontenttype": content_type} if content_type else {})
