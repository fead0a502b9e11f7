import json

from django.test import Client


class Api:
    """Calls the API as a user would. Each method returns the JSON, after checking the status."""

    def __init__(self, key):
        self.key = key
        self.client = Client(headers={"Authorization": f"Bearer {key}"})

    def request(self, method, path, body=None, **options):
        content = body if isinstance(body, bytes) else b"" if body is None else json.dumps(body)
        return self.client.generic(method, f"/v1/{path}", content, "application/json", **options)

    def call(self, method, path, body=None, status=None, **options):
        response = self.request(method, path, body, **options)
        assert response.status_code == status if status else response.status_code < 300, response.content
        return json.loads(response.content) if response.content else None

    def get(self, path, **options):
        return self.call("GET", path, **options)

    def post(self, path, body=None, **options):
        return self.call("POST", path, body, **options)

    def put(self, path, body=None, **options):
        return self.call("PUT", path, body, **options)

    def patch(self, path, body=None, **options):
        return self.call("PATCH", path, body, **options)

    def delete(self, path, **options):
        return self.call("DELETE", path, **options)

    def all(self, path, limit=200):
        items, cursor = [], ""
        while cursor is not None:
            page = self.get(
                f"{path}{'&' if '?' in path else '?'}limit={limit}{cursor and f'&cursor={cursor}'}"
            )
            items, cursor = items + page["items"], page["next"]
        return items
