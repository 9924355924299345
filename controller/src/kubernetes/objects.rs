//! Weir's three namespaced kinds, as the controller keeps them.

use std::sync::Arc;

use kube::ResourceExt;
use kube::core::ObjectMeta;
use weir_planner::{Identity, Ledger, RecordView, Status, Time};
use weir_spec::{
    FlinkCluster, FlinkJob, FlinkJobSpec, FlinkSavepoint, FlinkSavepointSpec, FlinkSavepointStatus,
    NoFacts,
};

use super::{Key, Raw, Store, Stored, UnreadableStatus};
use crate::context::Context;
use crate::job::describe_errors;
use crate::work::{Item, Topic};

/// On a record, and on a job's own cluster: the name of the job.
pub(crate) const JOB_LABEL: &str = "weir.dev/job";
/// On a job's own cluster.
pub(crate) const JOB_UID_ANNOTATION: &str = "weir.dev/job-uid";
/// On a final record, once a later job of the same name has made progress.
pub(crate) const SUPERSEDED_LABEL: &str = "weir.dev/superseded";
/// On a record: the FlinkCluster that can dispose of it after its job has gone.
pub(crate) const CLUSTER_ANNOTATION: &str = "weir.dev/cluster";

pub(crate) struct Job {
    pub meta: ObjectMeta,
    pub identity: Identity,
    pub spec: Result<Arc<FlinkJobSpec>, String>,
    pub status: Result<Status, UnreadableStatus>,
}

impl Job {
    pub fn ledger(&self) -> Option<&Ledger> {
        self.status.as_ref().ok().map(|status| &status.ledger)
    }

    pub fn unreadable_status(&self) -> Option<&UnreadableStatus> {
        self.status.as_ref().err()
    }

    /// The parallelism that it holds of its namespace's quota.
    pub fn claim(&self) -> u32 {
        match &self.status {
            Ok(status) => status.ledger.claim,
            Err(unreadable) => unreadable.parallelism,
        }
    }

    /// The slots that it may hold on a cluster of its namespace, if its status is unreadable. Its spec
    /// may have been edited since it started, so any cluster that is not another job's own will do.
    pub fn unknown_slots_on(&self, cluster: &Cluster) -> Option<u32> {
        let may_run_there = cluster.job().is_none() || cluster.belongs_to(self);
        Some(
            self.unreadable_status()
                .filter(|_| may_run_there)?
                .parallelism,
        )
    }
}

impl Stored for Job {
    type Kind = FlinkJob;

    fn read(raw: Raw<FlinkJob>) -> Self {
        let (key, uid) = (Key::of(&raw.metadata), raw.metadata.uid.as_deref());
        let mut status = raw.status::<Status>();
        if let Ok(status) = &mut status {
            status.ledger.compact();
            status.shown.conditions.shrink_to_fit();
        }
        let spec = raw.spec().map(|spec| {
            let accepted = status
                .iter()
                .flat_map(|status| &status.ledger.accepted)
                .next();
            let shared = accepted.and_then(|accepted| accepted.share(&spec));
            shared.unwrap_or_else(|| Arc::new(spec))
        });
        let parallelism = spec.as_ref().ok().and_then(|spec| spec.parallelism);
        let status =
            status.map_err(|fault| UnreadableStatus::new(fault, raw.status_text(), parallelism));
        Self {
            identity: Identity::new(&key.namespace, &key.name, uid.unwrap_or_default()),
            spec,
            status,
            meta: raw.metadata,
        }
    }

    fn meta(&self) -> &ObjectMeta {
        &self.meta
    }

    fn store(context: &Context) -> &Store<Self> {
        &context.jobs
    }

    fn changed(&self, context: &Context) {
        context.announce(&Topic::Job(&self.identity.namespace, &self.identity.name));
        for demand in self.ledger().map(Ledger::demands).unwrap_or_default() {
            context.announce(&Topic::Tenants(&self.identity.namespace, demand.cluster));
        }
        if self.status.is_err() {
            for cluster in context.clusters.in_namespace(&self.identity.namespace) {
                let key = Key::of(cluster.meta());
                context.announce(&Topic::Tenants(&key.namespace, &key.name));
            }
        }
        context.queue.push(Item::Job(Key::of(&self.meta)));
    }
}

pub(crate) struct Cluster {
    /// With an empty spec if that cannot be read.
    pub object: Arc<FlinkCluster>,
    /// What is wrong with the spec itself, whatever the policies say.
    pub fault: Option<String>,
    /// That of the pods which the spec asks for.
    pub revision: String,
}

impl Cluster {
    /// The name of the job whose own cluster this is.
    pub fn job(&self) -> Option<&str> {
        self.object
            .annotations()
            .get(JOB_UID_ANNOTATION)
            .and(self.object.labels().get(JOB_LABEL))
            .map(String::as_str)
    }

    pub fn belongs_to(&self, job: &Job) -> bool {
        self.object.annotations().get(JOB_UID_ANNOTATION) == Some(&job.identity.uid)
    }
}

impl Stored for Cluster {
    type Kind = FlinkCluster;

    fn read(raw: Raw<FlinkCluster>) -> Self {
        let spec = raw.spec();
        let unreadable = spec.as_ref().err().cloned();
        let object = FlinkCluster {
            spec: spec.unwrap_or_default(),
            status: raw.status().ok(),
            metadata: raw.metadata,
        };
        let mut cluster = Self {
            fault: unreadable,
            revision: weir_planner::revision(&object.spec),
            object: Arc::new(object),
        };
        // A job's own cluster was judged with its job, and has options that only the controller may set.
        if cluster.fault.is_none() && cluster.job().is_none() {
            let verdict = weir_spec::verdict(&*cluster.object, None, None, &NoFacts);
            cluster.fault = describe_errors(&verdict);
        }
        cluster
    }

    fn meta(&self) -> &ObjectMeta {
        &self.object.metadata
    }

    fn store(context: &Context) -> &Store<Self> {
        &context.clusters
    }

    fn changed(&self, context: &Context) {
        let key = Key::of(self.meta());
        context.announce(&Topic::Cluster(&key.namespace, &key.name));
        context.queue.push(Item::Cluster(key));
    }

    fn group(&self) -> Option<&str> {
        self.job()
    }
}

pub(crate) struct Savepoint {
    pub meta: ObjectMeta,
    pub spec: FlinkSavepointSpec,
    pub status: FlinkSavepointStatus,
}

impl Savepoint {
    pub fn path(&self) -> Option<&str> {
        match &self.spec.record {
            Some(record) => record.path.as_deref(),
            None => self.status.path.as_deref(),
        }
    }

    pub fn view(&self) -> RecordView {
        let of_record = self
            .spec
            .record
            .as_ref()
            .and_then(|record| record.time.as_ref());
        let time =
            (of_record.or(self.status.time.as_ref())).or(self.meta.creation_timestamp.as_ref());
        let labels = self.meta.labels.as_ref();
        RecordView {
            name: self.meta.name.clone().unwrap_or_default(),
            path: self.path().map(str::to_owned),
            time: time.map_or_else(Time::default, |time| time.0.into()),
            record: self.spec.record.clone(),
            superseded: labels.is_some_and(|labels| labels.contains_key(SUPERSEDED_LABEL)),
        }
    }
}

impl Stored for Savepoint {
    type Kind = FlinkSavepoint;

    fn read(raw: Raw<FlinkSavepoint>) -> Self {
        Self {
            spec: raw.spec().unwrap_or_default(),
            status: raw.status().unwrap_or_default(),
            meta: raw.metadata,
        }
    }

    fn meta(&self) -> &ObjectMeta {
        &self.meta
    }

    fn store(context: &Context) -> &Store<Self> {
        &context.savepoints
    }

    fn changed(&self, context: &Context) {
        let key = Key::of(&self.meta);
        context.announce(&Topic::Savepoint(&key.namespace, &key.name));
        if let Some(job) = self.group() {
            context.announce(&Topic::SavepointsOfJob(&key.namespace, job));
        }
        context.queue.push(Item::Savepoint(key));
    }

    fn group(&self) -> Option<&str> {
        self.spec.job_name.as_deref()
    }
}
