#!/usr/bin/env python3
"""Writes src/flink/options.tsv, renames.tsv and scopes.tsv from the jars of each supported Flink.

Usage: generate.py JAVA MINOR=FLINK_HOME...   (every minor version, oldest first)
"""

import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import class_files

HERE = Path(__file__).resolve().parent
OUTPUT = HERE.parents[1] / "src" / "flink"
NOTICE = "# Generated from Apache Flink's jars by tests/catalogue/generate.py. Do not edit.\n"

# Options of these classes belong to a table, a catalog, a hint or a reporter. Their keys are
# relative to that, and mean nothing in Flink's configuration.
RELATIVE_CLASSES = (
    "org.apache.flink.connector.",
    "org.apache.flink.externalresource.",
    "org.apache.flink.formats.",
    "org.apache.flink.metrics.",
    "org.apache.flink.streaming.api.graph.",
    "org.apache.flink.table.api.config.LookupJoinHint",
    "org.apache.flink.table.api.config.MLPredict",
    "org.apache.flink.table.api.config.VectorSearch",
    "org.apache.flink.table.connector.",
    "org.apache.flink.table.factories.",
    "org.apache.flink.table.runtime.arrow.",
    "org.apache.flink.table.sinks.",
    "org.apache.flink.table.utils.",
)
RELATIVE_PREFIXES = ("factory.", "filter.", "scope.", "partition.", "__")
KEYS_WITHOUT_A_DOT = ("external-resources", "scheduler-mode")

# In Flink's source, these are given the configuration of their process, and never a job's.
CLUSTER_CLASSES = (
    "changelog.fs.",
    "configuration.ConfigurationUtils",
    "contrib.streaming.state.RocksDBSharedResourcesFactory",
    "core.fs.",
    "core.security.",
    "runtime.checkpoint.CheckpointsCleaner",
    "runtime.checkpoint.DefaultCompletedCheckpointStoreUtils",
    "runtime.dispatcher.",
    "runtime.entrypoint.",
    "runtime.executiongraph.DefaultExecutionGraphBuilder",
    "runtime.highavailability.",
    "runtime.jobmaster.",
    "runtime.metrics.",
    "runtime.registration.",
    "runtime.resourcemanager.",
    "runtime.rest.",
    "runtime.scheduler.DefaultSchedulerFactory",
    "runtime.scheduler.adaptive.AdaptiveSchedulerFactory",
    "runtime.scheduler.slowtaskdetector.",
    "runtime.security.",
    "runtime.shuffle.",
    "runtime.state.changelog.",
    "runtime.taskexecutor.",
    "runtime.util.",
    "state.forst.ForStSharedResourcesFactory",
    "state.rocksdb.RocksDBSharedResourcesFactory",
)
# These start a cluster in a way that Weir does not.
UNUSED_CLASSES = ("kubernetes.", "runtime.minicluster.", "yarn.")


class Option(NamedTuple):
    field: str
    key: str
    type: str
    deprecated: bool
    other_keys: tuple[str, ...]


def is_absolute(declaring_class: str, key: str) -> bool:
    if declaring_class.startswith(RELATIVE_CLASSES) or key.startswith(RELATIVE_PREFIXES):
        return False
    return "<" not in key and ("." in key or key in KEYS_WITHOUT_A_DOT)


def read_options(java: str, home: str) -> set[Option]:
    listing = subprocess.run(
        [java, str(HERE / "ListOptions.java"), home], check=True, stdout=subprocess.PIPE, text=True
    )
    options = set()
    for line in listing.stdout.splitlines():
        declaring_class, field, key, kind, deprecated, other_keys = line.split("\t")
        if is_absolute(declaring_class, key):
            field, others = f"{declaring_class}.{field}", tuple(other_keys.split())
            options.add(Option(field, key, kind, deprecated == "true", others))
    return options


def renames(versions: list[set[Option]]) -> dict[str, str]:
    """Maps each old name to the newest name of the same setting.

    A key that an option falls back on is an old name only if it is no setting in its own right:
    rest.bind-port falls back on rest.port, yet the two may differ.
    """
    successor: dict[str, str] = {}
    for options in versions:
        current = {option.key for option in options if not option.deprecated}
        heirs: dict[str, set[tuple[bool, bool, str]]] = defaultdict(set)
        for option in options:
            for other in option.other_keys:
                name = other.lstrip("!")
                if name not in current and name != option.key:
                    heirs[name].add((option.deprecated, other == name, option.key))
        for key in current:
            successor.pop(key, None)
        for name, claims in heirs.items():
            best = min(claim[:2] for claim in claims)
            keys = {claim[2] for claim in claims if claim[:2] == best}
            if len(keys) == 1:
                successor[name] = keys.pop()
            else:
                successor.pop(name, None)

    def newest(name: str) -> str:
        return newest(successor[name]) if name in successor else name

    return {name: newest(name) for name in successor}


def types(options: set[Option]) -> dict[str, set[str]]:
    """The types that each key is read as. A key that is in use goes by its own declarations."""
    live: dict[str, set[str]] = defaultdict(set)
    every: dict[str, set[str]] = defaultdict(set)
    for option in options:
        if not option.deprecated:
            live[option.key].add(option.type)
        for name in (option.key, *option.other_keys):
            every[name.lstrip("!")].add(option.type)
    return every | live


def scopes(options: set[Option], home: str, renamed: dict[str, str]) -> dict[str, str]:
    """Marks each current name with c if only a cluster's classes read it, and otherwise with j."""
    of_field = class_files.readers(home)
    readers: dict[str, set[str]] = defaultdict(set)
    for option in options:
        names = {name.removeprefix("org.apache.flink.") for name in of_field[option.field]}
        # A class of options names another's only in its descriptions and defaults.
        readers[renamed.get(option.key, option.key)] |= {
            name
            for name in names
            if not (name.endswith("Options") or name.startswith(UNUSED_CLASSES))
        }
    return {
        key: "c" if all(name.startswith(CLUSTER_CLASSES) for name in names) else "j"
        for key, names in readers.items()
        if names
    }


def main(java: str, *homes: str) -> None:
    minors = [home.split("=", 1)[0] for home in homes]
    versions = [read_options(java, home.split("=", 1)[1]) for home in homes]

    known: dict[tuple[str, str], set[int]] = defaultdict(set)
    for index, options in enumerate(versions):
        for key, kinds in types(options).items():
            for kind in kinds:
                known[key, kind].add(index)
    with (OUTPUT / "options.tsv").open("w") as out:
        out.write(f"{NOTICE}# Key, whether each of {' '.join(minors)} reads it, type.\n")
        for (key, kind), indexes in sorted(known.items()):
            marks = "".join("x" if index in indexes else "-" for index in range(len(minors)))
            out.write(f"{key}\t{marks}\t{kind}\n")
    renamed = renames(versions)
    with (OUTPUT / "renames.tsv").open("w") as out:
        out.write(f"{NOTICE}# Old name, current name.\n")
        out.writelines(f"{old}\t{new}\n" for old, new in sorted(renamed.items()))

    folders = [home.split("=", 1)[1] for home in homes]
    marked = [scopes(*version, renamed) for version in zip(versions, folders, strict=True)]
    with (OUTPUT / "scopes.tsv").open("w") as out:
        out.write(f"{NOTICE}# Name, whether each of {' '.join(minors)} reads it ")
        out.write("from a cluster or a job.\n")
        for key in sorted({key for one in marked for key, mark in one.items() if mark == "c"}):
            out.write(f"{key}\t{''.join(one.get(key, '-') for one in marked)}\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
