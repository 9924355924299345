//! The jars on a JobManager. Each is named after its namespace and digest, and uploaded once.

use std::collections::HashMap;
use std::path::Path;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use reqwest::Method;
use reqwest::multipart::{Form, Part};
use serde::de::IgnoredAny;
use tokio_util::io::ReaderStream;

use super::replies::{JarList, ListedJar, Uploaded};
use super::{Call, CallError, Flink};
use crate::janitor::Needed;
use crate::work::Locks;

#[derive(Default)]
pub(super) struct Jars {
    /// By digest.
    known: Mutex<HashMap<String, Known>>,
    busy: Locks<String>,
}

struct Known {
    id: String,
    incarnation: Option<String>,
    used_at: Instant,
}

impl Flink {
    /// The id of the jar with this digest. It is uploaded if it is absent and a `file` is given.
    pub async fn jar(
        &self,
        digest: &str,
        file: Option<&Path>,
    ) -> Result<Option<String>, CallError> {
        let _busy = self.jars.busy.lock(digest.to_owned()).await;
        let incarnation = self
            .config()
            .and_then(|config| config.facts.incarnation.clone());
        if let Some(known) = self.jars.known.lock().get_mut(digest)
            && known.incarnation == incarnation
        {
            known.used_at = Instant::now();
            return Ok(Some(known.id.clone()));
        }
        let listed = self
            .list_jars()
            .await?
            .into_iter()
            .find(|(other, _)| other == digest);
        let id = match (listed, file) {
            (Some((_, id)), _) => id,
            (None, Some(file)) => self.upload(digest, file).await?,
            (None, None) => return Ok(None),
        };
        let known = Known {
            id: id.clone(),
            incarnation,
            used_at: Instant::now(),
        };
        self.jars.known.lock().insert(digest.to_owned(), known);
        Ok(Some(id))
    }

    /// The digest and id of the jar that a job's own cluster has taken from its image.
    pub async fn local_jar(&self) -> Result<Option<(String, String)>, CallError> {
        Ok(self.list_jars_called("weir-local-").await?.pop())
    }

    /// A jar that has left the JobManager says nothing against the job; it is uploaded again.
    pub(super) fn notice_lost_jar(&self, id: &str, error: CallError) -> CallError {
        if !error.says(&format!("{id} does not exist")) {
            return error;
        }
        self.jars.known.lock().retain(|_, known| known.id != id);
        CallError::NotDelivered("The uploaded jar is no longer on the JobManager".into())
    }

    /// Deletes this namespace's jars that are not `needed`, and have not been for `idle`.
    pub async fn clear_jars(&self, needed: &Needed, idle: Duration) -> Result<(), CallError> {
        for (digest, id) in self.list_jars().await? {
            let _busy = self.jars.busy.lock(digest.clone()).await;
            let is_idle = {
                let mut jars = self.jars.known.lock();
                let first_sight = || Known {
                    id: id.clone(),
                    incarnation: None,
                    used_at: Instant::now(),
                };
                let known = jars.entry(digest.clone()).or_insert_with(first_sight);
                if needed.contains(&digest) {
                    known.used_at = Instant::now();
                }
                known.used_at.elapsed() >= idle && jars.remove(&digest).is_some()
            };
            if is_idle {
                self.call::<IgnoredAny>(Call::new("delete-jar", Method::DELETE, &["jars", &id]))
                    .await?;
                tracing::info!(
                    namespace = self.namespace,
                    digest,
                    "deleted an uploaded jar that no job needs"
                );
            }
        }
        Ok(())
    }

    /// The digest and id of each of this namespace's jars.
    async fn list_jars(&self) -> Result<Vec<(String, String)>, CallError> {
        self.list_jars_called(&self.jar_prefix()).await
    }

    async fn list_jars_called(&self, prefix: &str) -> Result<Vec<(String, String)>, CallError> {
        let list: JarList = self.call(Call::get("jars", &["jars"])).await?;
        let own = |ListedJar { id, name }| {
            Some((
                name.strip_prefix(prefix)?.strip_suffix(".jar")?.to_owned(),
                id,
            ))
        };
        Ok(list.files.into_iter().filter_map(own).collect())
    }

    fn jar_prefix(&self) -> String {
        format!(
            "weir-{}-",
            hex::encode(weir_planner::fingerprint::<4>(&[&self.namespace]))
        )
    }

    async fn upload(&self, digest: &str, file: &Path) -> Result<String, CallError> {
        let unreadable =
            |error| CallError::NotDelivered(format!("The downloaded jar cannot be read: {error}"));
        let file = tokio::fs::File::open(file).await.map_err(unreadable)?;
        let length = file.metadata().await.map_err(unreadable)?.len();
        let body = reqwest::Body::wrap_stream(ReaderStream::with_capacity(file, 256 << 10));
        let part = Part::stream_with_length(body, length)
            .file_name(format!("{}{digest}.jar", self.jar_prefix()));
        let call = Call::upload(Form::new().part("jarfile", part))
            .within(self.context.args.download_timeout);
        let Uploaded { filename } = self.call(call).await?;
        Ok(filename
            .rsplit(['/', '\\'])
            .next()
            .unwrap_or_default()
            .to_owned())
    }
}
