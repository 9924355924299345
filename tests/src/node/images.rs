//! Container images, built from local files and loaded straight into containerd.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, OnceLock, PoisonError};

use serde_json::{Value, json};

use crate::{FlinkVersion, run, scratch, tools};

/// The image that the chart uses by default, with this build's binaries.
const WEIR_IMAGE: &str = concat!("weir:", env!("CARGO_PKG_VERSION"));

/// An image that the node holds.
#[derive(Clone, Debug)]
pub struct Image {
    /// What a pod calls it.
    pub name: String,
    settings: Value,
    layers: Vec<Value>,
}

impl Image {
    /// Loads, as `name`, this image with one more layer: what `fill` puts in the folder it is given.
    pub fn extend(&self, name: &str, fill: impl FnOnce(&Path)) -> Self {
        self.clone().load(name, fill)
    }

    /// Loads, as `name`, this image of Flink 2.3 with Python and PyFlink.
    pub fn with_python(&self, name: &str) -> Self {
        let sources = ["python", "pyflink"].map(tools::fetch);
        self.extend(name, script("tests/node/python-root.sh", sources))
    }

    fn empty(settings: Value) -> Self {
        Self {
            name: String::new(),
            settings,
            layers: Vec::new(),
        }
    }

    /// Imports an OCI archive of the new layer alone, since containerd holds the others.
    fn load(mut self, name: &str, fill: impl FnOnce(&Path)) -> Self {
        let archive = Archive(scratch("image"));
        let root = archive.0.join("root");
        for folder in [&root, &archive.0.join("blobs/sha256")] {
            fs::create_dir_all(folder).expect("create an image's folder");
        }
        fill(&root);
        archive.shell("tar -C root -cf blob .");
        self.layers.push(archive.store("layer.v1.tar"));
        self.name = name.into();

        let digests = Vec::from_iter(self.layers.iter().map(|layer| &layer["digest"]));
        let config = archive.store_json(
            "config.v1+json",
            &json!({
                "os": "linux",
                "architecture": if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" },
                "config": self.settings,
                "rootfs": {"type": "layers", "diff_ids": digests},
            }),
        );
        let manifest = json!({"schemaVersion": 2, "config": config, "layers": self.layers});
        let mut manifest = archive.store_json("manifest.v1+json", &manifest);
        manifest["annotations"] = json!({"io.containerd.image.name": full_name(name)});
        archive.write(
            "index.json",
            &json!({"schemaVersion": 2, "manifests": [manifest]}),
        );
        archive.write("oci-layout", &json!({"imageLayoutVersion": "1.0.0"}));
        archive.shell("tar -c oci-layout index.json blobs | ctr -n k8s.io images import -");
        fs::remove_dir_all(&archive.0).expect("remove an image's files");
        self
    }
}

/// The name under which the kubelet looks for an image.
fn full_name(name: &str) -> String {
    match name.split_once('/') {
        None => format!("docker.io/library/{name}"),
        Some((host, _)) if host.contains(['.', ':']) => name.to_owned(),
        Some(_) => format!("docker.io/{name}"),
    }
}

struct Archive(PathBuf);

impl Archive {
    fn shell(&self, script: &str) -> String {
        run(
            Command::new("sh").args(["-c", script]).current_dir(&self.0),
            "",
        )
        .expect_success()
    }

    fn write(&self, name: &str, content: &Value) {
        fs::write(self.0.join(name), content.to_string()).expect("describe an image");
    }

    /// Files the file `blob` under its digest, and returns its descriptor.
    fn store(&self, kind: &str) -> Value {
        let digest = &self.shell("sha256sum blob")[..64];
        let blob = self.0.join("blobs/sha256").join(digest);
        fs::rename(self.0.join("blob"), &blob).expect("store a blob");
        json!({
            "mediaType": format!("application/vnd.oci.image.{kind}"),
            "digest": format!("sha256:{digest}"),
            "size": fs::metadata(blob).expect("measure a blob").len(),
        })
    }

    fn store_json(&self, kind: &str, content: &Value) -> Value {
        self.write("blob", content);
        self.store(kind)
    }
}

/// Fills a layer by running `script SOURCE... ROOT`.
fn script(script: &str, source: impl IntoIterator<Item = PathBuf>) -> impl FnOnce(&Path) {
    let mut command = Command::new(tools::repository().join(script));
    move |root| drop(run(command.args(source).arg(root), "").expect_success())
}

pub(super) fn load_pause() {
    let image = Image::empty(json!({"Entrypoint": ["/bin/sleep", "inf"]}));
    image.load("weir.test/pause:1", script("tests/node/base-root.sh", None));
}

pub(super) fn load_weir() {
    load_weir_as(WEIR_IMAGE, tools::binary("weir").with_file_name(""));
}

/// The file system and the settings are those of `deploy/Dockerfile`.
pub(super) fn load_weir_as(name: &str, binaries: PathBuf) {
    let image = Image::empty(json!({"User": "65532:65532", "Env": ["PATH=/usr/local/bin"]}));
    image.load(name, script("deploy/image-root.sh", Some(binaries)));
}

#[derive(Default)]
pub(super) struct FlinkImages {
    java: OnceLock<Image>,
    loaded: Mutex<HashMap<&'static str, Image>>,
}

impl FlinkImages {
    pub fn get(&self, version: FlinkVersion) -> Image {
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        let image = loaded.entry(version.minor()).or_insert_with(|| {
            let name = format!("weir.test/flink:{}", version.minor());
            let flink = script("tests/node/flink-root.sh", Some(version.home()));
            self.java.get_or_init(load_java).extend(&name, flink)
        });
        image.clone()
    }
}

fn load_java() -> Image {
    let image = Image::empty(json!({
        "User": "9999:9999",
        "Entrypoint": ["/docker-entrypoint.sh"],
        "WorkingDir": "/opt/flink",
        "Env": [
            "FLINK_HOME=/opt/flink",
            "JAVA_HOME=/opt/java/openjdk",
            "PATH=/opt/flink/bin:/opt/java/openjdk/bin:/bin",
            // A quick start matters here, and throughput does not.
            "JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1 -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote",
        ],
    }));
    image.load(
        "weir.test/java:1",
        script("tests/node/java-root.sh", Some(tools::fetch("jdk"))),
    )
}
