from tests.pipeline import together

NOTE = {"channels": {"inbox": {}}, "content": {"en": {"title": "One"}}}


def titled(title):
    return NOTE | {"content": {"en": {"title": title}}}


def test_a_change_is_a_new_version_and_a_repeat_is_none(api):
    assert api.put("types/note", NOTE, status=201)["version"] == 1
    assert api.put("types/note", NOTE | {"key": "note"}, status=200)["version"] == 1
    assert api.put("types/note", titled("Two"), status=201)["version"] == 2
    assert api.get("types/note")["document"] == titled("Two") | {"key": "note"}
    assert api.get("types/note?version=1")["document"] == NOTE | {"key": "note"}
    assert "latest version of 'note' is 2" in api.get("types/note?version=3", status=404)["detail"]


def test_publishers_at_once_each_get_a_version(api):
    jobs = [lambda n=n: type(api)(api.key).put("types/note", titled(f"T{n}"))["version"] for n in range(4)]
    assert sorted(together(*jobs)) == [1, 2, 3, 4]


def test_types_are_listed_in_pages(api):
    for key in "abc":
        api.put(f"types/{key}", NOTE)
    assert [each["key"] for each in api.all("types", limit=2)] == ["a", "b", "c"]


def test_a_faulty_type_is_refused_by_field_and_publishes_nothing(api):
    faults = [
        ("note", NOTE | {"key": "other"}, "key"),
        ("note", NOTE | {"colour": "red"}, "colour"),
        ("note", titled("{% if %}"), "content.en.title"),
        ("note", titled("a\x00b"), "content.en.title"),
        ("tidings.digest", NOTE, "key"),
    ]
    for key, document, field in faults:
        assert field in str(api.put(f"types/{key}", document, status=422))
    api.put("types/note", [NOTE], status=422)
    assert api.all("types") == []


def test_an_unknown_type_suggests_only_the_tenants_own(api, other_api):
    api.put("types/order.shipped", NOTE)
    assert "order.shipped" in api.get("types/order.shiped", status=404)["detail"]
    assert "order.shipped" not in other_api.get("types/order.shiped", status=404)["detail"]
