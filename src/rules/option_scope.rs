//! Options in the wrong place: the controller's own, a cluster's on a job, or beside a field that says otherwise.

use crate::{
    Code, FieldPath, FlinkClusterSpec,
    flink::{Version, keys, parse_boolean, parse_integer, parse_size, scope},
    report::Report,
    resolved::{APPLICATION, APPLICATION_OPTIONS, FILE_SYSTEMS, LOCAL_PROGRAM},
    values,
    view::{ClusterView, Entry, JobView, Options},
    wording::value_of,
};

/// The job's cluster-level options are handed to its `own` cluster.
pub fn check_job_options(
    options: &Options,
    own: Option<&ClusterView>,
    version: Option<Version>,
    report: &mut Report,
) {
    for entry in options.iter() {
        let help = match entry.name {
            keys::PARALLELISM => Some("use spec.parallelism"),
            keys::CHECKPOINT_DIR | keys::SAVEPOINT_DIR | keys::RUNTIME_MODE
                if entry.value.is_none() =>
            {
                Some("write it in flinkConfiguration, since the controller must know its value")
            }
            _ => reserved(&entry, own),
        };
        if let Some(help) = help {
            refuse(&entry, help, report);
        } else if scope::is_cluster_level(entry.name, version)
            && (own.is_none()
                || (entry.value.is_none() && !scope::is_handed_from_secret(entry.name)))
        {
            report
                .warn(
                    Code::ConfigIneffective,
                    entry.path(),
                    "Flink reads this only from a cluster's options, so it does nothing on a job",
                )
                .help("set it on the cluster");
        }
    }
}

pub fn check_job(job: &JobView<'_>, report: &mut Report) {
    check_job_options(&job.options, job.own_cluster(), job.version(), report);
    if let Some(allowed) = job.spec.allow_non_restored_state {
        let differs = |text: &str| parse_boolean(text).is_some_and(|option| option != allowed);
        check_against(
            &job.options,
            keys::IGNORE_UNCLAIMED_STATE,
            differs,
            &FieldPath::of("spec.allowNonRestoredState"),
            report,
        );
    }
}

pub fn check_cluster(spec: &FlinkClusterSpec, cluster: &ClusterView, report: &mut Report) {
    let from_templates = cluster
        .templates()
        .into_iter()
        .flat_map(|template| template.properties());
    for entry in cluster.options.iter().chain(from_templates) {
        if let Some(help) = reserved(&entry, Some(cluster)) {
            refuse(&entry, help, report);
        }
    }
    let options = &cluster.options;
    let counts = [
        (
            keys::SLOTS,
            cluster.slots,
            cluster.task_manager.path.field("slots"),
        ),
        (
            "kubernetes.jobmanager.replicas",
            cluster.job_manager.replicas,
            cluster.job_manager.path.field("replicas"),
        ),
    ];
    for (key, count, field) in counts.iter().filter(|(_, count, _)| count.is_some()) {
        check_against(
            options,
            key,
            |text| parse_integer(text).is_some_and(|option| Some(option) != *count),
            field,
            report,
        );
    }
    for role in cluster.roles() {
        if let Some(memory) = role
            .memory
            .as_ref()
            .and_then(|memory| values::memory(memory).ok())
        {
            let key = keys::process_size(role.process);
            let differs = |text: &str| parse_size(text).is_ok_and(|option| option != memory);
            check_against(options, &key, differs, &role.path.field("memory"), report);
        }
    }
    if let Some(image) = &spec.image {
        check_against(
            options,
            keys::IMAGE,
            |text| text != image,
            &cluster.path.field("image"),
            report,
        );
    }
}

/// What to do instead, if the controller owns the option.
fn reserved(entry: &Entry<'_>, cluster: Option<&ClusterView>) -> Option<&'static str> {
    let configures_cluster = cluster.is_some();
    let is_application = cluster.is_some_and(|cluster| cluster.is_application);
    let owned = APPLICATION_OPTIONS
        .iter()
        .find(|(key, _)| *key == entry.name);
    if is_application
        && owned.is_some_and(|(_, on)| entry.value.and_then(parse_boolean) != Some(*on))
    {
        return Some("remove it; the controller must be able to see how an application has ended");
    }
    Some(match entry.name {
        "$internal.pipeline.job-id" | "$internal.application.id" => {
            "remove it; the id tells Weir which job is whose, and is in status.jobId"
        }
        "execution.state-recovery.path" => "use the job's spec.restore.path, which is applied once",
        "kubernetes.cluster-id" | "high-availability.cluster-id" => {
            "remove it; the cluster is named after its resource"
        }
        "jobmanager.rpc.address" | "kubernetes.namespace" if configures_cluster => "remove it",
        "rest.port" | "rest.bind-port" if configures_cluster && entry.value != Some("8081") => {
            "remove it; the controller calls port 8081"
        }
        "security.ssl.rest.enabled" | "security.ssl.enabled"
            if configures_cluster && entry.value.and_then(parse_boolean) != Some(false) =>
        {
            "remove it, and guard the REST port with networkPolicy; security.ssl.internal.enabled works"
        }
        "web.upload.dir"
        | "taskmanager.resource-id"
        | LOCAL_PROGRAM
        | APPLICATION
        | FILE_SYSTEMS
            if configures_cluster =>
        {
            "remove it"
        }
        "web.submit.enable"
            if configures_cluster
                && !is_application
                && entry.value.and_then(parse_boolean) != Some(true) =>
        {
            "remove it; jobs reach a session cluster through the calls that it turns off"
        }
        _ => return None,
    })
}

fn refuse(entry: &Entry<'_>, help: &str, report: &mut Report) {
    report
        .error(
            Code::ConfigReservedKey,
            entry.path(),
            "the controller owns this option",
        )
        .topic(entry.value.unwrap_or_default())
        .help(help);
}

fn check_against(
    options: &Options,
    key: &str,
    differs: impl Fn(&str) -> bool,
    field: &FieldPath,
    report: &mut Report,
) {
    let (shown, path) = match (options.locate(key), options.locate_secret(key)) {
        (Some((value, path)), _) if differs(value) => (value_of(key, value), path),
        (_, Some(path)) => ("a Secret's value".to_owned(), path.clone()),
        _ => return,
    };
    report
        .error(
            Code::ConfigConflict,
            path,
            format!("this sets to {shown} what {field} sets otherwise"),
        )
        .help(format!("remove the option, and keep {field}"));
}
