//! State backends that work only with certain savepoints and claim modes.

use crate::{
    Code, FieldPath, SavepointFormat,
    flink::{Version, catalogue, keys, parse_boolean},
    report::Report,
    view::{ClusterView, JobView},
};

pub fn check(job: &JobView<'_>, report: &mut Report) {
    let format = (job.spec.savepoints.as_ref()).and_then(|savepoints| savepoints.format.as_deref());
    if is_forst(job) && format == Some(SavepointFormat::Canonical.as_str()) {
        let message = "the ForSt state backend takes no canonical savepoint, and fails the job when it is asked for one";
        report
            .error(
                Code::CheckpointsUnusable,
                FieldPath::of("spec.savepoints.format"),
                message,
            )
            .help("remove it, and the job's savepoints are native");
    }
    let claim_mode = job.options.locate(keys::CLAIM_MODE);
    let claim_mode = claim_mode.filter(|(mode, _)| !mode.eq_ignore_ascii_case("NO_CLAIM"));
    let claims = claim_mode.is_some() || job.options.locate_secret(keys::CLAIM_MODE).is_some();
    let has_changelog = job.effective(keys::CHANGELOG).and_then(parse_boolean) == Some(true);
    if has_changelog && !job.is_batch() && (!claims || job.spec.is_application()) {
        refuse_changelog(job, report);
    } else if let Some((_, path)) = claim_mode.filter(|_| job.spec.is_application()) {
        let message = "Flink restores an application with NO_CLAIM, whatever this says";
        report
            .warn(Code::ConfigIneffective, path, message)
            .help("remove it, or use executionMode Session");
    }
}

pub fn check_cluster(cluster: &ClusterView, report: &mut Report) {
    let mode = cluster.options.locate(keys::CLAIM_MODE);
    if let Some((_, path)) = mode.filter(|(mode, _)| !mode.eq_ignore_ascii_case("NO_CLAIM")) {
        let message = "Weir lets only a job itself choose to claim, and so to delete, the state that it is restored from";
        report
            .warn(Code::ConfigIneffective, path, message)
            .help("set it on the job");
    }
}

pub fn is_forst(job: &JobView<'_>) -> bool {
    (job.effective(keys::STATE_BACKEND)).is_some_and(crate::flink::is_forst)
}

fn refuse_changelog(job: &JobView<'_>, report: &mut Report) {
    let version = job
        .version()
        .map_or(Version::NEWEST, Version::nearest_supported);
    let name_of = |current: &'static str| {
        let mut names = [current]
            .into_iter()
            .chain(catalogue::old_names(current).iter().copied());
        names
            .find(|name| catalogue::is_read_by(name, version))
            .unwrap_or(current)
    };
    let (claim_mode, changelog) = (name_of(keys::CLAIM_MODE), name_of(keys::CHANGELOG));
    let help = match job.spec.is_application() {
        true => format!(
            "set {changelog} to false, or use executionMode Session with {claim_mode}: CLAIM"
        ),
        false => format!(
            "set {claim_mode}: CLAIM on the job, which lets Flink delete the savepoint that it restores from, or set {changelog} to false"
        ),
    };
    let path = job
        .locate(keys::CHANGELOG)
        .map_or_else(|| job.options.path.key(claim_mode), |(_, path)| path);
    let message = "with the changelog on, every checkpoint fails after a restore that does not claim its state";
    // A stateless job is restored only after a failure.
    match job.is_stateful() {
        true => report.error(Code::CheckpointsUnusable, path, message),
        false => report.warn(Code::CheckpointsUnusable, path, message),
    }
    .help(help);
}
