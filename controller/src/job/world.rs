//! What a plan sees of the caches. Each read subscribes the job to what it has read.

use std::sync::Arc;

use parking_lot::Mutex;
use weir_planner::{
    ClusterView, Endpoint, FlinkView, JobId, JobManagerPods, Observation, Reach, Readiness,
    RecordView, Spec,
};
use weir_spec::{FlinkJob, FlinkJobSpec};

use super::describe_errors;
use crate::context::Context;
use crate::facts::Known;
use crate::flink::{Flink, Flinks};
use crate::kubernetes::{Job, Key};
use crate::needs::Doomed;
use crate::work::{Reader, Topic};

pub(super) struct World<'a> {
    context: &'a Arc<Context>,
    reader: &'a Reader<'a>,
    job: &'a Job,
    /// The namespace's limit on parallelism.
    pub quota: Option<u64>,
    /// Each Flink is read once, so that a pass never sees two polls.
    seen: Mutex<Vec<(Arc<Flink>, Reach)>>,
}

impl<'a> World<'a> {
    pub fn new(context: &'a Arc<Context>, reader: &'a Reader<'a>, job: &'a Job) -> Self {
        let (namespace, policies) = (&job.identity.namespace, context.policies.policies());
        let labels = context.policies.namespace_labels(namespace);
        let quota = policies.namespace_quota(namespace, labels.as_deref());
        Self {
            context,
            reader,
            job,
            quota,
            seen: Mutex::default(),
        }
    }

    pub fn hurry(&self) {
        self.seen.lock().iter().for_each(|(flink, _)| flink.hurry());
    }

    fn namespace(&self) -> &str {
        &self.job.identity.namespace
    }

    fn facts(&self) -> Known<'_> {
        Known {
            context: self.context,
            reader: self.reader,
        }
    }

    fn with_spec(&self, spec: &FlinkJobSpec) -> FlinkJob {
        FlinkJob {
            metadata: self.job.meta.clone(),
            spec: spec.clone(),
            status: None,
        }
    }
}

impl Observation for World<'_> {
    fn judge(&self, accepted: Option<&FlinkJobSpec>) -> Result<Spec, String> {
        let job = self.with_spec(self.job.spec.as_ref()?);
        let status = self
            .job
            .status
            .as_ref()
            .ok()
            .map(|status| status.shown.clone());
        let previous = accepted.map(|spec| FlinkJob {
            status,
            ..self.with_spec(spec)
        });
        match describe_errors(&weir_spec::verdict(
            &job,
            previous.as_ref(),
            None,
            &self.facts(),
        )) {
            Some(errors) => Err(errors),
            None => Spec::new(job.spec).map_err(|error| error.to_string()),
        }
    }

    fn violations(&self) -> Option<Vec<String>> {
        let spec = self.job.spec.as_ref().ok()?;
        self.facts()
            .violations(self.namespace(), || self.with_spec(spec))
    }

    fn headroom(&self) -> Option<u32> {
        let limit = self.quota?;
        let others = self.context.jobs.in_namespace(self.namespace());
        let others = others
            .iter()
            .filter(|other| other.identity.name != self.job.identity.name);
        let used: u64 = others.map(|other| u64::from(other.claim())).sum();
        Some(u32::try_from(limit.saturating_sub(used)).unwrap_or(u32::MAX))
    }

    fn cluster(&self, name: &str) -> ClusterView {
        self.reader.follow(&Topic::Cluster(self.namespace(), name));
        let Some(cluster) = self.context.clusters.get(self.namespace(), name) else {
            return ClusterView::Missing;
        };
        if let Some(owner) = cluster.job() {
            return ClusterView::Unusable(format!("it is the cluster of the job {owner} alone"));
        }
        match crate::cluster::endpoint(&self.facts(), &cluster) {
            Ok(endpoint) => ClusterView::At {
                endpoint,
                state_dir: cluster.object.spec.state_dir.clone(),
            },
            Err(fault) => ClusterView::Unusable(fault),
        }
    }

    fn readiness(&self, name: &str, revision: Option<&str>, slots: u32) -> Readiness {
        let key = Key::new(self.namespace(), name);
        crate::cluster::readiness(
            self.context,
            self.reader,
            &key,
            &self.job.identity.name,
            revision,
            slots,
        )
    }

    fn cluster_trouble(&self, name: &str) -> Option<String> {
        self.reader.follow(&Topic::Cluster(self.namespace(), name));
        let cluster = self.context.clusters.get(self.namespace(), name)?;
        let ready = cluster.object.status.as_ref()?.conditions.first()?;
        (ready.reason == "Blocked").then(|| ready.message.clone())
    }

    fn job_manager(&self, name: &str, job: Option<JobId>) -> JobManagerPods {
        let key = Key::new(self.namespace(), name);
        crate::cluster::job_manager_pods(self.context, self.reader, &key, job)
    }

    fn is_gone(&self, name: &str) -> bool {
        crate::cluster::is_gone(self.context, self.reader, &Key::new(self.namespace(), name))
    }

    fn flink(&self, endpoint: &Endpoint) -> Reach {
        // It is as good as a JobManager that lists no job, and whose tasks have all ended.
        if (endpoint.managed.as_ref()).is_some_and(|name| self.is_gone(name)) {
            return Reach::Up(FlinkView {
                at: crate::context::now(),
                facts: Arc::default(),
                jobs: Vec::new(),
            });
        }
        let mut seen = self.seen.lock();
        if let Some((_, reach)) = seen.iter().find(|(flink, _)| flink.endpoint == *endpoint) {
            return reach.clone();
        }
        let tag = self.job.identity.name_tag();
        self.reader
            .follow(&Topic::FlinkJobs(self.namespace(), endpoint, tag));
        let flink = Flinks::follow(self.context, self.reader, self.namespace(), endpoint);
        let reach = flink.reach(tag);
        seen.push((flink, reach.clone()));
        reach
    }

    fn namesake(&self, endpoint: &Endpoint, name: &str) -> Option<JobId> {
        let is_known = |id| {
            self.context
                .jobs
                .all()
                .iter()
                .any(|job| job.identity.started(id))
        };
        let flink = Flinks::get(self.context, self.namespace(), endpoint);
        flink
            .foreign_jobs(name)
            .into_iter()
            .find(|id| !is_known(*id))
    }

    fn namesake_of(&self, endpoint: &Endpoint, job: JobId) -> Option<(JobId, String)> {
        let name = Flinks::get(self.context, self.namespace(), endpoint).contested_name(job)?;
        Some((self.namesake(endpoint, &name)?, name))
    }

    fn savepoints(&self) -> Vec<RecordView> {
        let name = &self.job.identity.name;
        self.reader
            .follow(&Topic::SavepointsOfJob(self.namespace(), name));
        let savepoints = self.context.savepoints.group(self.namespace(), name);
        let staying = savepoints
            .iter()
            .filter(|savepoint| savepoint.meta.deletion_timestamp.is_none());
        staying.map(|savepoint| savepoint.view()).collect()
    }

    fn savepoint_path(&self, name: &str) -> Option<String> {
        self.reader
            .follow(&Topic::Savepoint(self.namespace(), name));
        self.context
            .savepoints
            .get(self.namespace(), name)?
            .path()
            .map(str::to_owned)
    }

    fn needed_elsewhere(&self, path: &str, record: Option<&str>) -> bool {
        let doomed = Doomed {
            namespace: self.namespace(),
            path,
            record,
        };
        doomed
            .needed_by(self.context, Some(&self.job.identity.name))
            .is_some()
    }
}
