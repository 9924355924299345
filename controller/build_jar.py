#!/usr/bin/env python3
"""Build one of the controller's jars: build_jar.py JDK FLINK NAME JAR.

NAME is a folder beside this script. The same source and tools give the same bytes.
"""

import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

MAIN_CLASSES = {
    "sql-runner": "dev.weir.sql.SqlRunner",
    "state-helper": "dev.weir.state.StateHelper",
}
# The oldest that an official image of a supported Flink has.
JAVA = "8"


def main() -> None:
    jdk, flink, name, jar = sys.argv[1:]
    manifest = f"Manifest-Version: 1.0\r\nMain-Class: {MAIN_CLASSES[name]}\r\n\r\n"
    sources = sorted(Path(__file__).with_name(name).glob("*.java"))
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(jar, "w") as archive:
        options = ["--release", JAVA, "-proc:none", "-cp", f"{flink}/lib/*", "-d", folder]
        subprocess.run([f"{jdk}/bin/javac", *options, *sources], check=True)
        # An entry that is made by hand has a fixed date.
        archive.writestr(zipfile.ZipInfo("META-INF/MANIFEST.MF"), manifest)
        for file in sorted(Path(folder).rglob("*.class")):
            entry = file.relative_to(folder).as_posix()
            archive.writestr(zipfile.ZipInfo(entry), file.read_bytes())


if __name__ == "__main__":
    main()
