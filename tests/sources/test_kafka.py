"""Against librdkafka's mock cluster, which speaks the real protocol on loopback."""

import pytest
from cloudevents.core.bindings.kafka import to_binary_event, to_structured_event
from cloudevents.core.v1.event import CloudEvent
from confluent_kafka import Consumer, Producer, TopicPartition
from django.core.management import CommandError

from notifications.events.sources.kafka import Kafka
from notifications.events.sources.messages import receive
from tests.processes import eventually
from tests.sources.support import command, note, titles

# Under the classic protocol the mock takes seconds for each rebalance.
_QUICK = {"group.protocol": "consumer", "fetch.wait.max.ms": "10"}


class Cluster:
    def __init__(self):
        self.producer = Producer({"test.mock.num.brokers": 1, "log_level": 0})
        [broker] = self.producer.list_topics("orders", timeout=60).brokers.values()
        self.address = f"{broker.host}:{broker.port}"

    def add(self, value, partition=0, **options):
        self.producer.produce("orders", value, partition=partition, **options)
        self.producer.flush()

    def committed(self):
        consumer = Consumer({"bootstrap.servers": self.address, "group.id": "g"})
        offsets = consumer.committed([TopicPartition("orders", n) for n in (0, 1)], timeout=60)
        consumer.close()
        return [each.offset for each in offsets]


@pytest.fixture
def cluster():
    cluster = Cluster()
    yield cluster
    cluster.producer.close()


def test_records_are_stored_before_their_offsets_are_committed(cluster, product, tenant, tmp_path):
    cluster.add(note("no id"))
    dying = Kafka(cluster.address, ["orders"], "g", from_start=True, options=_QUICK)
    receive(tenant, eventually(dying.read))
    dying.close()
    assert cluster.committed()[0] < 0

    cluster.add(note("plain", id="plain"), headers=[("trace", None)])
    cluster.add(None, partition=1)
    for name, encode in (("binary", to_binary_event), ("structured", to_structured_event)):
        attributes = {"type": "note", "source": "/shop", "id": name, "tidingsto": "ada"}
        message = encode(CloudEvent(attributes, {"text": name}))
        cluster.add(message.value, partition=1, headers=message.headers)
    config = tmp_path / "kafka.properties"
    config.write_text("# Quick\n" + "".join(f"{name} = {value}\n" for name, value in _QUICK.items()))
    words = ["--from", f"kafka://{cluster.address}", "--group", "g", "--kafka-config", config, "--once"]
    assert command("consume", "orders", *words) == "3 accepted, 1 duplicate, 1 rejected"
    assert cluster.committed() == [2, 3]
    assert product.api.get("events/plain")["source"] == "kafka:orders:0:1"
    assert titles(product) == ["binary", "no id", "plain", "structured"]


@pytest.mark.parametrize(
    ("topic", "properties", "message"),
    [
        ("order", "", "Did you mean 'orders'"),
        ("orders", "enable.auto.commit=true", "sets enable.auto.commit itself"),
        ("orders", "no.such=1", "No such configuration property"),
        ("orders", "words", "Line 1"),
    ],
)
def test_faulty_options_are_named(cluster, tenant, tmp_path, topic, properties, message):
    (config := tmp_path / "config").write_text(properties)
    with pytest.raises(CommandError, match=message):
        command("consume", topic, "--from", f"kafka://{cluster.address}", "--kafka-config", config)
