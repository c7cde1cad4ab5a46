"""Sections of mailweir.toml, one call each."""

import json


def table(name: str, **keys: object) -> str:
    return _section(f"[{name}]", keys)


def store(url: str, timeout: str = "5s", **keys: object) -> str:
    """Unless told otherwise, it is so patient that a busy test machine is not taken for an outage."""
    return table("store", url=url, timeout=timeout, **keys)


def relay(name: str, address: str, **keys: object) -> str:
    return _section("[[relay]]", {"name": name, "address": address, **keys})


def source(name: str = "plans", **keys: object) -> str:
    """Unless told otherwise, it is read only when a test asks."""
    return _section("[[source]]", {"name": name, "refresh": "1h", **keys})


def rule(name: str = "limit", **keys: object) -> str:
    """Unless told otherwise, a limit's period is so long that no room comes back during a test."""
    period = {} if keys.get("always") else {"period": "1h"}
    return _section("[[rule]]", {"name": name, **period, **keys})


def paced(name: str = "pace", **keys: object) -> str:
    return rule(name, action="quarantine", **keys)


def hold_all(hold: str | int = "manual", name: str = "review", **keys: object) -> str:
    return rule(name, always=True, action="quarantine", hold=hold, **keys)


def priority(name: str, level: str, **when: object) -> str:
    return _section("[[priority]]", {"name": name, "level": level, "when": when})


def identity(**keys: object) -> str:
    """Unless told otherwise, it trusts this host to name the login as the sender."""
    return _section("[[identity]]", {"when": {"client": ["127.0.0.1"]}, "login_from": "sender", **keys})


def toml_of(keys: dict[str, object]) -> str:
    return "".join(f"{key} = {_value(value)}\n" for key, value in keys.items())


def _section(heading: str, keys: dict[str, object]) -> str:
    return heading + "\n" + toml_of(keys)


def _value(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_value(key)} = {_value(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(_value, value)) + "]"
    return json.dumps(value, ensure_ascii=False)  # TOML spells strings and numbers as JSON does.
