from django.db import transaction

from shop.models import Order
from tidings_client.outbox import publish


class CardDeclined(Exception):
    pass


@transaction.atomic
def place_order(customer, item):
    order = Order.objects.create(customer=customer, item=item)
    publish("order.placed", customer, id=f"order-{order.id}", data={"text": item})
    charge(order)


def charge(order):
    if order.item == "yacht":
        raise CardDeclined
