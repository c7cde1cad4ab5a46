"""Reads the key=value lines of mailweir's log."""

import re
from dataclasses import dataclass

_LINE = re.compile(r"^\S+Z \w+ (\w+): (?:(\w+): )?(action=.*)\n", re.MULTILINE)
_FIELD = re.compile(r'(\w+)=(?:"((?:\\.|[^"\\])*)"|(\S*))')


@dataclass(frozen=True)
class Event:
    module: str
    queue_id: str  # empty if the event is not about a message
    fields: dict[str, str]

    def __getitem__(self, key: str) -> str:
        return self.fields[key]


def parse(log: str) -> list[Event]:
    return [Event(module, queue_id, {key: quoted or bare for key, quoted, bare in _FIELD.findall(fields)})
            for module, queue_id, fields in _LINE.findall(log)]
