//! Which options Flink reads from a cluster's configuration alone, so that a job's value does nothing.

use std::sync::LazyLock;

use rustc_hash::FxHashMap as HashMap;

use super::{Version, catalogue, keys};
use crate::Renderer;

/// For each option, a `c` for each supported version in which only a cluster's classes read it.
static MARKS: LazyLock<HashMap<&str, &str>> =
    LazyLock::new(|| catalogue::rows(include_str!("scopes.tsv")).collect());

/// These set a JobManager's or a TaskManager's process up. Flink's client reads some of them too, but only
/// to start a cluster or to reach one.
fn is_of_process(name: &str) -> bool {
    const BEGINNINGS: &[&str] = &[
        "blob.",
        "env.java.",
        "env.log.",
        "heartbeat.",
        "high-availability.",
        "io.tmp.",
        "jobmanager.",
        "kubernetes.",
        "metrics.reporters",
        "metrics.scope.",
        "pekko.",
        "resourcemanager.",
        "rest.",
        "scheduler-mode",
        "security.",
        "slot.",
        "slotmanager.",
        "taskmanager.",
        "web.",
    ];
    name.starts_with("metrics.reporter.")
        || (begins_with_any(name, BEGINNINGS) && !catalogue::entries(name).is_empty())
}

/// A process sets up its file systems and its tasks' class loaders once, from its own options.
fn is_of_file_system_or_class_loader(name: &str) -> bool {
    begins_with_any(
        name,
        &["classloader.", "fs.", "gs.", "presto.s3.", "s3.", "s3a."],
    )
}

fn begins_with_any(name: &str, beginnings: &[&str]) -> bool {
    beginnings
        .iter()
        .any(|beginning| name.starts_with(beginning))
}

/// Whether a job's value of this option does nothing on this Flink or, without a version, on any.
pub(crate) fn is_cluster_level(name: &str, version: Option<Version>) -> bool {
    let by_table = |marks: &&str| match version.map(Version::nearest_supported) {
        Some(version) => {
            (Version::SUPPORTED.iter().zip(marks.chars())).any(|it| it == (&version, 'c'))
        }
        None => !marks.contains('j'),
    };
    is_of_process(name)
        || is_of_file_system_or_class_loader(name)
        || MARKS.get(name).is_some_and(by_table)
}

/// Whether a job's own cluster gets the job's value. It is part of that cluster's revision.
pub(crate) fn is_handed_to_cluster(name: &str, renderer: Renderer) -> bool {
    is_of_process(name)
        || (renderer >= Renderer::V2
            && (is_of_file_system_or_class_loader(name) || MARKS.contains_key(name)))
}

/// The same for a value from a Secret. Weir must itself know a cluster's slots, memory and kind of HA.
pub(crate) fn is_handed_from_secret(name: &str) -> bool {
    let is_needed = [keys::SLOTS, keys::HA_TYPE].contains(&name)
        || begins_with_any(name, &["jobmanager.memory.", "taskmanager.memory."]);
    is_handed_to_cluster(name, Renderer::V2) && !is_needed
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Another set would change the revisions of running clusters, and needs another version of the renderer.
    #[test]
    fn the_options_that_version_2_hands_to_a_cluster_never_change() {
        let names = catalogue::rows(include_str!("scopes.tsv")).map(|(name, _)| name);
        let mix = |sum: u64, byte: u8| sum.wrapping_mul(31).wrapping_add(byte.into());
        assert_eq!(
            names.flat_map(str::bytes).fold(0, mix),
            9_118_391_958_782_662_988
        );
    }

    #[test]
    fn what_shapes_a_job_is_told_from_what_shapes_a_cluster() {
        let is_ignored = |name| is_cluster_level(name, None);
        for name in [
            "s3.endpoint",
            "classloader.resolve-order",
            "execution.checkpointing.num-retained",
        ] {
            assert!(is_ignored(name), "{name}");
        }
        for name in [
            "state.backend.type",
            "restart-strategy.type",
            "pipeline.name",
            "kafka.brokers",
        ] {
            assert!(!is_ignored(name), "{name}");
        }
    }
}
