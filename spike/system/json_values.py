"""Reading JSON that another program wrote, whatever its shape. This imports nothing, since every hook calls it."""


def value_at(data: object, *keys: str) -> object:
    """Follow the keys through nested objects. Returns None if one is missing."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def table_at(data: object, key: str) -> dict[str, object]:
    """Return the object under the key, or an empty one if something else is there."""
    value = value_at(data, key)
    return value if isinstance(value, dict) else {}


def list_at(data: object, key: str) -> list[object]:
    """Return the list under the key, or an empty one if something else is there."""
    value = value_at(data, key)
    return value if isinstance(value, list) else []
