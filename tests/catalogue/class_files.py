"""Finds the classes of a Flink distribution that read each ConfigOption."""

import struct
import zipfile
from collections import defaultdict
from pathlib import Path

OPTION = b"Lorg/apache/flink/configuration/ConfigOption;"
UTF8, LONG, DOUBLE, FIELD = 1, 5, 6, 9
# The bytes that follow each other tag of the constant pool.
SIZES = {3: 4, 4: 4, 5: 8, 6: 8, 7: 2, 8: 2, 9: 4, 10: 4, 11: 4, 12: 4}
SIZES |= {15: 3, 16: 2, 17: 4, 18: 4, 19: 2, 20: 2}


def option_fields(class_file: bytes) -> set[str]:
    """Return each ConfigOption that a class refers to, as package.Class.FIELD."""
    (count,) = struct.unpack_from(">H", class_file, 8)
    pool: dict[int, bytes] = {}
    fields, index, at = [], 1, 10
    while index < count:
        tag = class_file[at]
        if tag == UTF8:
            (size,) = struct.unpack_from(">H", class_file, at + 1)
            at += 2
        else:
            size = SIZES[tag]
        pool[index] = class_file[at + 1 : at + 1 + size]
        if tag == FIELD:
            fields.append(pool[index])
        index += 2 if tag in (LONG, DOUBLE) else 1
        at += 1 + size

    def follow(entry: bytes, offset: int = 0) -> bytes:
        return pool[struct.unpack_from(">H", entry, offset)[0]]

    return {
        (follow(follow(field)) + b"." + follow(follow(field, 2))).decode().replace("/", ".")
        for field in fields
        if follow(follow(field, 2), 2) == OPTION
    }


def readers(home: str) -> dict[str, set[str]]:
    """Map each option's field to the other classes that refer to it."""
    found: dict[str, set[str]] = defaultdict(set)
    for jar in sorted([*Path(home, "lib").glob("*.jar"), *Path(home, "opt").glob("*.jar")]):
        with zipfile.ZipFile(jar) as archive:
            for entry in archive.namelist():
                if not (entry.startswith("org/apache/flink/") and entry.endswith(".class")):
                    continue
                content, name = archive.read(entry), entry.removesuffix(".class").replace("/", ".")
                for field in option_fields(content) if OPTION in content else ():
                    if field.rsplit(".", 1)[0] != name:
                        found[field].add(name)
    return found
