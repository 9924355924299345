#!/usr/bin/env python3
"""Fetch pinned tools into the cache, and print the folder of each, one a line.

The cache is ~/.cache/weir, or $WEIR_TOOLS. Progress goes to standard error.
"""

import argparse
import hashlib
import importlib.util
import os
import shutil
import signal
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pins
from cache import ToolError, cached, say

REPOSITORY = Path(__file__).resolve().parents[2]
DATAGEN = "org/apache/flink/connector/datagen/"


def run(*command: object) -> None:
    words = [str(word) for word in command]
    if subprocess.run(words, stdout=sys.stderr, check=False).returncode != 0:
        raise ToolError(f"this command failed: {' '.join(words)}")


def pip(*arguments: object) -> None:
    if importlib.util.find_spec("pip") is None:
        raise ToolError(f"{sys.executable} has no pip; on Debian and Ubuntu, install python3-pip")
    os.environ.update(PIP_ROOT_USER_ACTION="ignore", PIP_DISABLE_PIP_VERSION_CHECK="1")
    run(sys.executable, "-m", "pip", *arguments, "--no-cache-dir")


def conda(name: str) -> Path:
    specs = pins.CONDA[name]

    def build(staged: Path, final: Path, scratch: Path) -> None:
        installer = cached(
            "rattler",
            f"{pins.RATTLER} {sys.version_info[:2]}",
            lambda target, *_: pip("install", "--target", target, pins.RATTLER),
        )
        say(f"{name}: installing {', '.join(specs)}")
        script = Path(__file__).with_name("conda_install.py")
        run(sys.executable, script, installer, staged, final, scratch, *specs)

    return cached(name, " ".join(specs), build)


def download(requirement: str, sha256: str, folder: Path, *options: str) -> Path:
    pip("download", "--no-deps", "--dest", folder, *options, requirement)
    return verified(folder, sha256)


def verified(folder: Path, sha256: str) -> Path:
    """Return the one file in the folder, if it has this digest."""
    (archive,) = folder.iterdir()
    if hashlib.sha256(archive.read_bytes()).hexdigest() != sha256:
        raise ToolError(f"{archive.name} does not have the SHA-256 that pins.py expects")
    return archive


def unpack(archive: Path, folder: Path) -> Path:
    """Unpack a wheel or a source archive, and return the part that is Flink's home."""
    if archive.suffix == ".whl":
        with zipfile.ZipFile(archive) as wheel:
            wheel.extractall(folder)
        return folder / "pyflink"
    with tarfile.open(archive) as source:
        if hasattr(tarfile, "data_filter"):
            source.extraction_filter = tarfile.data_filter
        source.extractall(folder)
    return next(folder.glob("*/deps"))


def flink(name: str) -> Path:
    release = pins.FLINK[name]

    def build(staged: Path, _final: Path, scratch: Path) -> None:
        libraries = download(
            f"apache-flink-libraries=={release.version}", release.libraries_sha256, scratch / "lib"
        )
        # Only shell scripts and configuration are taken from this wheel, so any platform's will do.
        scripts = download(
            f"apache-flink=={release.version}",
            release.scripts_sha256,
            scratch / "bin",
            "--only-binary=:all:",
            "--python-version=3.10",
            "--platform=manylinux2014_x86_64",
        )
        for archive in (libraries, scripts):
            home = unpack(archive, archive.parent / "unpacked")
            for part in ("bin", "conf", "lib", "opt", "plugins"):
                if (home / part).is_dir():
                    shutil.copytree(home / part, staged / part, dirs_exist_ok=True)
        for script in (staged / "bin").iterdir():
            script.chmod(0o755)

    return cached(name, repr(release), build)


def jobs() -> Path:
    """Build counter.jar (the example) and faulty.jar (the tests' job), for every Flink tested."""
    example = sorted((REPOSITORY / "examples" / "counter").rglob("*.java"))
    faulty = sorted((REPOSITORY / "tests" / "jobs").rglob("*.java"))

    def build(staged: Path, _final: Path, scratch: Path) -> None:
        jdk, libraries = conda("jdk") / "bin", flink("flink-1.20") / "lib" / "*"
        for name, main, sources in (
            ("counter", "dev.weir.example.CounterJob", example),
            ("faulty", "dev.weir.test.FaultyJob", example + faulty),
        ):
            classes, jar = scratch / name, staged / f"{name}.jar"
            options = ("--release", "11", "-proc:none", "-cp", libraries, "-d", classes)
            run(jdk / "javac", *options, *sources)
            # Flink 1.18 does not ship this connector, so a job brings it.
            with zipfile.ZipFile(next(libraries.parent.glob("flink-dist-*.jar"))) as dist:
                dist.extractall(classes, [it for it in dist.namelist() if it.startswith(DATAGEN)])
            run(jdk / "jar", "--create", "--file", jar, "--main-class", main, "-C", classes, ".")

    sources = "".join(path.read_text("utf-8") for path in example + faulty)
    return cached("jobs", DATAGEN + sources, build)


def pyflink() -> Path:
    """Install PyFlink, for the Python of the test node's image."""
    requirements = [f"apache-flink=={pins.FLINK['flink-2.3'].version}", *pins.PYFLINK]

    def build(staged: Path, _final: Path, _scratch: Path) -> None:
        python = conda("python") / "bin" / "python"
        pip("--python", python, "install", "--no-compile", "--target", staged, *requirements)
        # The image has Flink's jars already.
        for part in ("lib", "opt"):
            shutil.rmtree(staged / "pyflink" / part, ignore_errors=True)

    return cached("pyflink", " ".join(requirements), build)


def flink_s3() -> Path:
    """Fetch a folder of Flink plugins that holds the one for S3."""
    artifact, sha256 = pins.S3_PLUGIN

    def build(staged: Path, _final: Path, _scratch: Path) -> None:
        if shutil.which("mvn") is None:
            raise ToolError("mvn is missing; on Debian and Ubuntu, install maven")
        folder = staged / "s3"
        options = (f"-Dartifact={artifact}", f"-DoutputDirectory={folder}")
        run("mvn", "--quiet", "--batch-mode", "dependency:copy", *options)
        verified(folder, sha256)

    return cached("flink-s3", artifact, build)


def released() -> Path:
    """Build the last release from the repository's history: its source, with programs in bin/."""

    def build(staged: Path, _final: Path, scratch: Path) -> None:
        archive = scratch / "source.tar"
        run("git", "-C", REPOSITORY, "archive", "--output", archive, pins.RELEASED)
        run("tar", "-xf", archive, "-C", staged)
        programs = ("weir", "weir-controller", "weir-webhook", "kubectl-weir")
        options = ("--manifest-path", staged / "Cargo.toml", "--target-dir", scratch)
        run(
            "cargo", "build", "--locked", "--workspace", *options, *(f"--bin={p}" for p in programs)
        )
        (staged / "bin").mkdir(exist_ok=True)
        for program in programs:
            shutil.copy(scratch / "debug" / program, staged / "bin")

    return cached("released", pins.RELEASED, build)


BUILT = {"flink-s3": flink_s3, "jobs": jobs, "pyflink": pyflink, "released": released}


def fetch(name: str) -> Path:
    if name in pins.CONDA:
        return conda(name)
    return flink(name) if name in pins.FLINK else BUILT[name]()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tools", nargs="+", choices=[*pins.CONDA, *pins.FLINK, *BUILT])
    names = parser.parse_args().tools
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        for name in names:
            print(fetch(name), flush=True)
    except (ToolError, OSError) as error:
        say(f"error: {error}")
        return 1
    except KeyboardInterrupt:
        say("interrupted; the cache holds only complete tools")
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
