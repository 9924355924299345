//! The rules, one topic a file. Each adds to a report and none stops another.

mod backend;
mod change;
mod cluster_fields;
mod credentials;
mod field;
mod image;
mod job_fields;
mod memory;
mod names;
mod option_keys;
mod option_scope;
mod option_values;
mod parallelism;
mod placement;
mod pod_template;
mod policy;
mod program;
mod python;
mod savepoint;
mod size;
mod sql;
mod state;
mod state_dirs;

use crate::{
    Facts, FlinkClusterSpec,
    report::Report,
    view::{ClusterView, JobView, View},
};

/// The rules on an object as it stands.
pub(crate) fn check_object(view: &View<'_>, facts: &dyn Facts, report: &mut Report) {
    names::check(view, report);
    match view {
        View::Job(job) => check_job(job, facts, report),
        View::Cluster(object, cluster) => {
            check_cluster(&object.spec, cluster, report);
            placement::check_cluster_url(object, facts, report);
            state_dirs::check_cluster(cluster, report);
        }
        View::Savepoint(savepoint) => savepoint::check(savepoint, report),
        View::Policy(object) => policy::check(&object.spec, report),
    }
}

fn check_job(job: &JobView<'_>, facts: &dyn Facts, report: &mut Report) {
    size::check_job(job.spec, report);
    program::check(job, report);
    placement::check(job, facts, report);
    parallelism::check(job, report);
    job_fields::check(job.spec, report);
    option_values::check_sources(
        &job.spec.flink_configuration_from,
        &crate::FieldPath::of("spec"),
        report,
    );
    option_keys::check(&job.options, job.version(), report);
    option_values::check(&job.options, job.version(), report);
    option_scope::check_job(job, report);
    state::check(job, report);
    backend::check(job, report);
    state_dirs::check_job(job, report);
    credentials::check_job(job, report);
    if let Some((spec, cluster)) = job.spec.cluster.as_deref().zip(job.own_cluster()) {
        check_cluster(spec, cluster, report);
    }
}

fn check_cluster(spec: &FlinkClusterSpec, cluster: &ClusterView, report: &mut Report) {
    size::check_cluster(spec, &cluster.path, report);
    cluster_fields::check(spec, cluster, report);
    image::check(spec, cluster, report);
    credentials::check_cluster(spec, cluster, report);
    if !cluster.is_external {
        option_values::check_sources(&spec.flink_configuration_from, &cluster.path, report);
        option_keys::check(&cluster.options, cluster.version, report);
        option_values::check(&cluster.options, cluster.version, report);
        option_scope::check_cluster(spec, cluster, report);
        backend::check_cluster(cluster, report);
        memory::check(cluster, report);
        state::check_high_availability(cluster, report);
        pod_template::check(spec, cluster, report);
    }
}

/// The rules on the step from one spec to the next.
pub(crate) fn check_change(new: &View<'_>, old: &View<'_>, report: &mut Report) {
    match (new, old) {
        (View::Job(new), View::Job(old)) => change::check_job(new, old, report),
        (View::Cluster(_, new), View::Cluster(_, old)) => change::check_cluster(new, old, report),
        (View::Savepoint(new), View::Savepoint(old)) => {
            savepoint::check_change(&new.spec, &old.spec, report)
        }
        _ => {}
    }
}
