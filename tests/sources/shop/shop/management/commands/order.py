from django.core.management import BaseCommand

from shop.orders import CardDeclined, place_order


class Command(BaseCommand):
    def add_arguments(self, parser):
        parser.add_argument("customer")
        parser.add_argument("items", nargs="+")

    def handle(self, customer, items, **options):
        for item in items:
            try:
                place_order(customer, item)
            except CardDeclined:
                self.stdout.write(f"No {item}: the card was declined.")
