//! The stores that jars come from. The controller's own identity is used only below a `--storage-prefix`.

mod access;
mod google;
mod identity;
mod object;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use object_store::ObjectStore;
use object_store::path::Path;
use parking_lot::Mutex;
use url::{Position, Url};
use weir_planner::Failure;
use weir_spec::values::is_below;

pub(crate) use access::Access;
pub(crate) use object::Object;

pub(crate) struct Storage {
    prefixes: Vec<Url>,
    longest_request: Duration,
    /// By scheme and bucket.
    stores: Mutex<HashMap<String, Arc<dyn ObjectStore>>>,
}

pub(crate) struct Place {
    pub store: Arc<dyn ObjectStore>,
    pub path: Path,
}

pub(crate) fn parse_prefix(text: &str) -> Result<Url, String> {
    let url = state_url(text).filter(|url| match url.scheme() {
        "file" => !url.has_host(),
        "s3" | "gs" | "abfss" => url.has_host(),
        _ => false,
    });
    url.ok_or_else(|| "give an s3, gs, abfss or file URI, such as s3://flink-state/".into())
}

/// Reads a path as Flink does: nothing in it is escaped, and several schemes lead to one store.
pub(crate) fn state_url(path: &str) -> Option<Url> {
    let (scheme, rest) = path.split_once(':')?;
    let scheme = match scheme.to_ascii_lowercase().as_str() {
        "s3a" | "s3p" => "s3".to_owned(),
        "abfs" => "abfss".to_owned(),
        other => other.to_owned(),
    };
    let rest = rest
        .replace('%', "%25")
        .replace('?', "%3F")
        .replace('#', "%23")
        .replace('\\', "%5C");
    let mut url = Url::parse(&format!("{scheme}:{rest}")).ok()?;
    let parts: Vec<_> = url
        .path_segments()
        .into_iter()
        .flatten()
        .filter(|part| !part.is_empty())
        .collect();
    url.set_path(&format!("/{}", parts.join("/")));
    Some(url)
}

/// The innermost cause, without the request id and timing that would differ on each attempt.
pub(crate) fn describe(error: &object_store::Error) -> String {
    let cause = crate::net::innermost(error);
    let code = cause
        .split_once("<Code>")
        .and_then(|(_, rest)| rest.split_once('<'));
    let line = cause
        .split(['<', '{', '\n'])
        .next()
        .unwrap_or_default()
        .trim_end_matches([':', ' ']);
    crate::redact::cut(
        &code.map_or_else(|| line.to_owned(), |(code, _)| format!("{line} ({code})")),
        300,
    )
}

fn unavailable(cause: impl std::fmt::Display) -> Failure {
    Failure::unavailable(
        "StorageUnavailable",
        format!("the controller cannot read storage: {cause}"),
    )
}

impl Storage {
    pub fn new(prefixes: Vec<Url>, longest_request: Duration) -> Self {
        Self {
            prefixes,
            longest_request,
            stores: Mutex::default(),
        }
    }

    /// None if it is not below a prefix.
    pub async fn open_url(&self, url: &Url) -> Result<Option<Place>, Failure> {
        if !self.prefixes.iter().any(|prefix| is_below(prefix, url)) {
            return Ok(None);
        }
        let path = object::key(url).map_err(unavailable)?;
        Ok(Some(Place {
            store: self.store(url).await?,
            path,
        }))
    }

    async fn store(&self, url: &Url) -> Result<Arc<dyn ObjectStore>, Failure> {
        let bucket = &url[..Position::BeforePath];
        if let Some(store) = self.stores.lock().get(bucket) {
            return Ok(Arc::clone(store));
        }
        let object = Object::parse(url).map_err(unavailable)?;
        let client = identity::connect(&object, self.longest_request).await;
        let identity::Client { store, lasts } = client.map_err(unavailable)?;
        if lasts {
            self.stores
                .lock()
                .insert(bucket.to_owned(), Arc::clone(&store));
        }
        Ok(store)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn below_prefix(prefix: &str) -> Storage {
        Storage::new(vec![parse_prefix(prefix).unwrap()], Duration::from_secs(60))
    }

    #[test]
    fn the_spellings_of_one_place_are_equal() {
        assert_eq!(state_url("file:/state//a/"), state_url("file:///state/a"));
        assert_eq!(state_url("s3p://state/a"), state_url("s3://state/a/"));
        assert_eq!(
            state_url("s3://state/a b%20?#").unwrap().path(),
            "/a%20b%2520%3F%23"
        );
    }

    #[tokio::test]
    async fn nothing_outside_a_prefix_is_opened() {
        let storage = below_prefix("s3://state/flink");
        for path in [
            "s3://state/flink-old/a",
            "s3://state/flink/../a",
            "s3://other/flink/a",
            "file:///flink/a",
        ] {
            let url = state_url(path).unwrap();
            assert!(storage.open_url(&url).await.unwrap().is_none(), "{path}");
        }
    }
}
