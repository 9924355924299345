//! The cache of jars on the controller's disk: `<namespace>/<digest>.jar`.
//!
//! Each namespace has its own, so that knowing a digest gives no access to another's jar.

mod bundle;
mod download;
mod inspect;
mod serve;
mod sink;

use std::collections::HashMap;
use std::fs::{DirBuilder, File};
use std::io::Seek;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use anyhow::Context as _;
use futures::StreamExt;
use parking_lot::Mutex;
use tokio_util::io::ReaderStream;
use url::Url;
use weir_planner::{Failure, Spec};
use weir_spec::values::ArtifactUri;

pub(crate) use bundle::check_total_size;
pub(crate) use inspect::{inspect, is_zip};
pub(crate) use serve::{path_of, serve};

use crate::Args;
use crate::context::Context;
use crate::janitor::Needed;
use crate::work::Locks;
use download::Fetched;
use sink::Sink;

pub(crate) struct Artifacts {
    folder: PathBuf,
    /// What each source served when it was last asked.
    served: Mutex<HashMap<Source, Served>>,
    fetching: Locks<Source>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Source {
    pub namespace: String,
    pub url: Url,
    pub secret_name: Option<String>,
}

#[derive(Clone)]
struct Served {
    digest: String,
    etag: Option<String>,
    asked_at: Instant,
}

pub(crate) struct Jar {
    pub digest: String,
    pub file: PathBuf,
}

impl Source {
    pub fn of(namespace: &str, spec: &Spec, uri: &ArtifactUri) -> Self {
        Self {
            namespace: namespace.to_owned(),
            url: uri.url().clone(),
            secret_name: spec.artifact_secret_name.clone(),
        }
    }

    pub fn shown(&self) -> String {
        weir_spec::mask_secrets(self.url.as_str()).into_owned()
    }
}

impl Artifacts {
    pub fn open(args: &Args) -> anyhow::Result<Self> {
        if let Some(dir) = &args.artifact_dir {
            std::fs::read_dir(dir)
                .with_context(|| format!("cannot read {} (--artifact-dir)", dir.display()))?;
        }
        let folder = args
            .cache_dir
            .clone()
            .unwrap_or_else(|| std::env::temp_dir().join("weir-jars"));
        (DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&folder))
        .and_then(|()| tempfile::tempfile_in(&folder))
        .with_context(|| format!("cannot write to {} (--cache-dir)", folder.display()))?;
        Ok(Self {
            folder,
            served: Mutex::default(),
            fetching: Locks::default(),
        })
    }

    /// The jar, if it is here. It counts as used.
    pub fn cached(&self, namespace: &str, digest: &str) -> Option<Jar> {
        // A digest may come from a status that was edited by hand.
        let digest = weir_spec::values::Sha256::parse(digest)
            .ok()?
            .as_str()
            .to_owned();
        let file = self.folder.join(namespace).join(format!("{digest}.jar"));
        File::open(&file)
            .ok()?
            .set_modified(SystemTime::now())
            .ok()?;
        Some(Jar { digest, file })
    }

    /// Puts a jar of Weir's own into the namespace's cache.
    pub async fn store(&self, namespace: &str, bytes: &[u8]) -> Result<Jar, Failure> {
        let digest = hex::encode(ring::digest::digest(&ring::digest::SHA256, bytes));
        if let Some(jar) = self.cached(namespace, &digest) {
            return Ok(jar);
        }
        let mut sink = Sink::new(self.folder.join(namespace), u64::MAX).await?;
        sink.write(bytes).await?;
        sink.finish().await
    }

    /// Puts a jar of these files, each with its name, into the namespace's cache.
    pub async fn bundle(
        &self,
        namespace: &str,
        files: Vec<(String, PathBuf)>,
        limit: u64,
    ) -> Result<Jar, Failure> {
        let (mut sink, folder) = (
            Sink::new(self.folder.join(namespace), u64::MAX).await?,
            self.folder.clone(),
        );
        let pack = move || {
            let mut file = tempfile::tempfile_in(folder)?;
            bundle::pack(&files, &mut file, limit)?;
            file.rewind().map(|()| file)
        };
        let unusable = |error: std::io::Error| {
            Failure::refused(
                "JarInvalid",
                format!("The program's files cannot be packed: {error}"),
            )
        };
        let file = tokio::task::spawn_blocking(pack)
            .await
            .unwrap_or_else(|error| Err(error.into()));
        let mut chunks = ReaderStream::new(tokio::fs::File::from_std(file.map_err(unusable)?));
        while let Some(chunk) = chunks.next().await {
            sink.write(&chunk.map_err(unusable)?).await?;
        }
        sink.finish().await
    }

    /// Finds the very bytes that ran before: in the cache, or still at their URL.
    pub async fn fetch_again(
        context: &Context,
        source: &Source,
        digest: &str,
    ) -> Result<Jar, Failure> {
        let jar = match context.artifacts.cached(&source.namespace, digest) {
            Some(jar) => jar,
            None => Self::fetch(context, source, Some(digest)).await?,
        };
        if jar.digest != digest {
            let cause = format!(
                "The jar that ran, with the digest {digest}, is gone, and {} now serves another. Put it back, or change restartNonce to run the new one",
                source.shown()
            );
            return Err(Failure::refused("DigestMismatch", cause));
        }
        Ok(jar)
    }

    /// What the source serves now. If it is known to have served `expected`, it is not asked again.
    ///
    /// The digest alone will not do: a new URL beside an old digest would run the old jar.
    pub async fn fetch(
        context: &Context,
        source: &Source,
        expected: Option<&str>,
    ) -> Result<Jar, Failure> {
        let (artifacts, wanted_at) = (&context.artifacts, Instant::now());
        let _fetching = artifacts.fetching.lock(source.clone()).await;
        let served = artifacts.served.lock().get(source).cloned();
        let known = served.and_then(|served| {
            Some((artifacts.cached(&source.namespace, &served.digest)?, served))
        });
        let known = match known {
            Some((jar, served))
                if served.asked_at >= wanted_at || expected == Some(&jar.digest) =>
            {
                return Ok(jar);
            }
            Some((jar, served)) => served.etag.map(|etag| (jar, etag)),
            None => None,
        };

        let (args, asked_at) = (&context.args, Instant::now());
        let mut sink = Sink::new(
            artifacts.folder.join(&source.namespace),
            args.max_artifact_size,
        )
        .await?;
        let download = download::download(
            context,
            source,
            known.as_ref().map(|(_, etag)| etag.as_str()),
            &mut sink,
        );
        let too_slow = || {
            let limit = humantime::format_duration(args.download_timeout);
            Failure::unavailable(
                "DownloadFailed",
                format!("it took more than {limit}, the controller's --download-timeout"),
            )
        };
        let fetched = tokio::time::timeout(args.download_timeout, download).await;
        let fetched = fetched
            .unwrap_or_else(|_| Err(too_slow()))
            .map_err(|failure| Failure {
                cause: format!(
                    "The jar {} cannot be fetched: {}",
                    source.shown(),
                    failure.cause
                ),
                ..failure
            })?;
        let (jar, etag) = match (fetched, known) {
            (Fetched::Unchanged, Some((jar, etag))) => (jar, Some(etag)),
            (Fetched::Unchanged, None) => (sink.finish().await?, None),
            (Fetched::Anew { etag }, _) => (sink.finish().await?, etag),
        };
        let served = Served {
            digest: jar.digest.clone(),
            etag,
            asked_at,
        };
        artifacts.served.lock().insert(source.clone(), served);
        Ok(jar)
    }

    /// Removes what no job needs and none has used for `idle`, and downloads that a crash cut off. It blocks.
    pub fn clear(
        &self,
        needed: &HashMap<String, Needed>,
        idle: Duration,
        longest_download: Duration,
    ) {
        let entries = |folder: PathBuf| std::fs::read_dir(folder).into_iter().flatten().flatten();
        for folder in entries(self.folder.clone()) {
            let needed = needed.get(&*folder.file_name().to_string_lossy());
            for file in entries(folder.path()) {
                let name = file.file_name().to_string_lossy().into_owned();
                // The folder is the admin's choice, and may hold files that are not Weir's.
                let lifetime = match name.strip_suffix(".jar") {
                    Some(digest) if needed.is_some_and(|needed| needed.contains(digest)) => {
                        continue;
                    }
                    Some(digest) if weir_spec::values::Sha256::parse(digest).is_ok() => idle,
                    None if name.starts_with(sink::PARTIAL) => idle.max(longest_download),
                    _ => continue,
                };
                let modified = file.metadata().and_then(|metadata| metadata.modified());
                if modified.is_ok_and(|at| at.elapsed().is_ok_and(|age| age >= lifetime)) {
                    let _ = std::fs::remove_file(file.path());
                }
            }
        }
        self.served.lock().retain(|source, served| {
            self.folder
                .join(&source.namespace)
                .join(format!("{}.jar", served.digest))
                .exists()
        });
    }
}
