//! Whether any job, in any namespace, still needs a savepoint or a checkpoint.

use weir_spec::Restore;

use crate::context::Context;
use crate::kubernetes::{Job, Key, Savepoint, list_everywhere};
use crate::storage::state_url;

/// State that is about to be removed, with all that is below its path.
pub(crate) struct Doomed<'a> {
    pub namespace: &'a str,
    pub path: &'a str,
    /// The FlinkSavepoint that goes with it.
    pub record: Option<&'a str>,
}

impl Doomed<'_> {
    /// A job that runs from it or is about to. The ledger of `except` is not looked at.
    pub fn needed_by(&self, context: &Context, except: Option<&str>) -> Option<Key> {
        let is_doomed = at_or_below(self.path);
        let is_doomed_record = |namespace: &str, name: &str| {
            let record = context.savepoints.get(namespace, name);
            (namespace == self.namespace && Some(name) == self.record)
                || record.is_some_and(|record| record.path().is_some_and(&is_doomed))
        };
        let jobs = context.jobs.all();
        let mut needing = jobs.iter().filter(|job| {
            let is_excepted = job.identity.namespace == self.namespace
                && Some(job.identity.name.as_str()) == except;
            (!is_excepted && self.may_run_from(job, &is_doomed))
                || asks_for(job, &is_doomed, is_doomed_record)
        });
        needing.next().map(|job| Key::of(&job.meta))
    }

    /// Whether a job needs it in a namespace that this controller does not watch.
    pub async fn is_needed_unwatched(&self, context: &Context) -> Result<bool, String> {
        if context.args.namespaces.is_empty() {
            return Ok(false);
        }
        let unknown = |error| {
            format!("The jobs of other namespaces, which may need it, cannot be listed: {error}")
        };
        let is_doomed = at_or_below(self.path);
        let points_there = |record: &Savepoint| record.path().is_some_and(&is_doomed);
        let records = list_everywhere(context, points_there)
            .await
            .map_err(unknown)?;
        let is_doomed_record = |namespace: &str, name: &str| {
            (records.iter()).any(|record| Key::of(&record.meta) == Key::new(namespace, name))
        };
        let needs = |job: &Job| {
            !context.args.namespaces.contains(&job.identity.namespace)
                && (self.may_run_from(job, &is_doomed)
                    || asks_for(job, &is_doomed, is_doomed_record))
        };
        Ok(!list_everywhere(context, needs)
            .await
            .map_err(unknown)?
            .is_empty())
    }

    fn may_run_from(&self, job: &Job, is_doomed: impl Fn(&str) -> bool) -> bool {
        match &job.status {
            Ok(status) => status.ledger.needed_paths().any(is_doomed),
            // One tenant's status must not stop the cleanup of all others.
            Err(unreadable) => {
                job.identity.namespace == self.namespace
                    || unreadable.mentions(last_part(self.path))
            }
        }
    }

    /// Another FlinkSavepoint of the namespace from which a later job would resume.
    pub fn kept_for_successor(&self, context: &Context) -> Option<String> {
        let is_path = at_or_below(self.path);
        let views = context.savepoints.in_namespace(self.namespace).into_iter();
        views
            .filter(|other| other.meta.deletion_timestamp.is_none())
            .map(|other| other.view())
            .find_map(|view| {
                let is_kept = view.is_live_final() && view.path.as_deref().is_some_and(&is_path);
                (is_kept && Some(view.name.as_str()) != self.record).then_some(view.name)
            })
    }
}

fn asks_for(
    job: &Job,
    is_doomed: impl Fn(&str) -> bool,
    is_doomed_record: impl Fn(&str, &str) -> bool,
) -> bool {
    pending_restores(job).any(|restore| {
        let record = restore.savepoint_name.as_deref();
        restore.path.as_deref().is_some_and(&is_doomed)
            || record.is_some_and(|name| is_doomed_record(&job.identity.namespace, name))
    })
}

fn pending_restores(job: &Job) -> impl Iterator<Item = &Restore> {
    let stored = job
        .ledger()
        .into_iter()
        .flat_map(|ledger| ledger.specs().map(|spec| spec.written()));
    let restores = job
        .spec
        .as_deref()
        .into_iter()
        .chain(stored)
        .filter_map(|spec| spec.restore.as_ref());
    restores.filter(|restore| {
        job.ledger()
            .is_none_or(|ledger| ledger.awaits_restore(restore.nonce.unwrap_or(0)))
    })
}

fn folder(path: &str) -> &str {
    path.trim_end_matches("/_metadata").trim_end_matches('/')
}

fn last_part(path: &str) -> &str {
    folder(path).rsplit('/').next().unwrap_or_default()
}

fn at_or_below(path: &str) -> impl Fn(&str) -> bool {
    fn spell(path: &str) -> String {
        state_url(folder(path)).map_or_else(|| folder(path).to_owned(), String::from)
    }
    let (name, place) = (last_part(path), spell(path));
    // Most paths lack this last part, which spares parsing them.
    move |other| {
        let is_within = || {
            (spell(other).strip_prefix(&place))
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        other.contains(name) && is_within()
    }
}

#[cfg(test)]
mod tests {
    use super::at_or_below;

    #[test]
    fn a_path_is_recognised_however_a_user_wrote_it() {
        let is_path = at_or_below("file:/state/savepoint-1");
        assert!(
            is_path("file:///state/savepoint-1/") && is_path("file:///state/savepoint-1/_metadata")
        );
        assert!(!is_path("file:///state/savepoint-11") && !is_path("file:///other/savepoint-1"));
        assert!(at_or_below("s3://state/run")("s3p://state/run/chk-4"));
    }
}
