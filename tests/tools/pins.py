"""The exact versions of every tool that the demo, the tests and the linters use."""

from typing import NamedTuple

RATTLER = "py-rattler==0.30.0"

# Each group becomes one conda-forge environment, with its programs in bin/.
CONDA = {
    "kubernetes": ["kubernetes-server=1.34.3", "kubernetes-client=1.34.3", "etcd=3.4.16"],
    "jdk": ["openjdk=17.0.18"],
    "jdk-8": ["openjdk=8.0.412"],
    # Argo CD runs health scripts on Lua 5.1.
    "deploy": ["kubernetes-helm=3.19.0", "kustomize=5.8.1", "lua=5.1.5", "prometheus=2.34.0"],
    "coredns": ["coredns=1.8.4"],
    # An S3 server, and OpenSSL to make the key of a Google service account.
    "stores": ["seaweedfs=4.18", "openssl=3.6.5"],
    "opa": ["opa=1.17.0"],
    "python": ["python=3.11", "pip", "libstdcxx"],
    "linters": ["ruff=0.16.9", "mypy=2.3.0", "shellcheck=0.11.0"],
    "rust": ["rust=1.95.0"],
}

# The Python packages of Flink have no file system plugin. Its Maven coordinates, and its SHA-256.
S3_PLUGIN = (
    "org.apache.flink:flink-s3-fs-hadoop:2.3.0",
    "5a3de2daac49e9df1783367391f994dace3bfa18c168b45c3d4563decca7d3d0",
)

# The commit of the last release, from which an upgrade is tested.
RELEASED = "fae3ee0"

# What PyFlink needs and does not itself hold to one version.
PYFLINK = ["setuptools==80.9.0"]


class Flink(NamedTuple):
    """A Flink release, and the SHA-256 of the two Python packages that Apache ships it in."""

    version: str
    libraries_sha256: str
    scripts_sha256: str


FLINK = {
    "flink-1.18": Flink(
        "1.18.1",
        "369ce11ab33e5e15cdd349db2f5412dcc2fad163b6a87aa93b927a3631bcca7f",
        "f93cbc4d88e39135dd59d7d7cc2e2252dec4017c4943dd8ab62e117e953a2d15",
    ),
    "flink-1.19": Flink(
        "1.19.3",
        "4a58e3a1fb7d83340bc96b6c080624c6d792d69fae5d294b96224775204a9c60",
        "f1c0d2c0245bc0ad2c5ce5bb1b7dfe719410724342671267abfba5190e1827f4",
    ),
    "flink-1.20": Flink(
        "1.20.5",
        "e6aee62ea1a1fe7b32e28894ad079f3f1a50a372a4caac3df52405267f4228c8",
        "953f1d9f9d418ca5fbc84881144b37e1c86b69b5d7b343bca737d47f9cbde25d",
    ),
    "flink-2.0": Flink(
        "2.0.2",
        "64dced9d0324a5f23f84e9cdf444d3fd64632169e477f001c21b422f39b995ba",
        "d58c1656bd1ec6b116be1b8adf2596c5254ef4cafd4b6641b56cf51735e30c1b",
    ),
    "flink-2.1": Flink(
        "2.1.3",
        "b48d3944755b9303f99d205ea1a9bcb798fc563a872c782393fb466f16d4f91c",
        "5fee1a119865f7d47b34fa905d0ae70334b65cca11d5b2858c7a32d4b33b53f1",
    ),
    "flink-2.2": Flink(
        "2.2.1",
        "74dc5546fbd9add8fbcdf1222a237e09491f9b80296241aef8676ec56f8e686e",
        "870feec118107b654dd18be5b015575abbe8a8d857d08aeb8119062554bbe802",
    ),
    "flink-2.3": Flink(
        "2.3.0",
        "38ece876553286b3a285cf344c2d2038f8a7ca10da5df54d5107250386d64151",
        "e67ec32fc5056beacf16ec4ec682f3716df5b165d6e69c3bd2e176085a81cd5d",
    ),
}
