//! The API server: one FlinkJob, with a `resourceVersion` and a finalizer, and its FlinkSavepoints.

use std::collections::BTreeMap;
use std::rc::Rc;

use weir_planner::{Identity, RecordView, Status, Time};
use weir_spec::FlinkJobSpec;

use crate::world::{MINUTE, World, note};

#[derive(Clone)]
pub struct Object {
    pub identity: Identity,
    pub version: u64,
    pub generation: i64,
    pub spec: FlinkJobSpec,
    pub deleted_at: Option<Time>,
    pub takes_over_from: Option<String>,
    pub status: Status,
}

#[derive(Clone, Default)]
pub struct Api {
    pub job: Option<Rc<Object>>,
    pub records: Rc<BTreeMap<String, RecordView>>,
    /// Counts every change.
    pub version: u64,
}

impl Object {
    pub fn reason(&self) -> &str {
        let is_current = self.status.shown.observed_generation == Some(self.generation);
        self.status
            .shown
            .conditions
            .first()
            .filter(|_| is_current)
            .map_or("", |ready| &ready.reason)
    }

    pub fn is(&self, condition: &str) -> bool {
        !self.reason().is_empty()
            && self
                .status
                .shown
                .conditions
                .iter()
                .any(|own| own.type_ == condition && own.status == "True")
    }
}

impl World {
    /// Creates the job or edits it. As in Kubernetes, a job that is being deleted can still be edited.
    pub fn apply(&mut self, spec: FlinkJobSpec) {
        note!(self, "user: apply {}", serde_json::json!(spec));
        let uid = self.unique().to_string();
        if self.api.job.is_none() {
            self.oracle.first_block = spec.restore.clone();
        }
        let object = match self.api.job.as_deref() {
            Some(stored) if stored.spec == spec => return,
            Some(stored) => Object {
                spec,
                generation: stored.generation + 1,
                ..stored.clone()
            },
            None => Object {
                identity: Identity::new("shop", "orders", &uid),
                version: 0,
                generation: 1,
                spec,
                deleted_at: None,
                takes_over_from: None,
                status: Status::default(),
            },
        };
        self.store(Some(object));
    }

    pub fn delete(&mut self) {
        if let Some(stored) = self
            .api
            .job
            .clone()
            .filter(|stored| stored.deleted_at.is_none())
        {
            note!(self, "user: delete");
            self.store(Some(Object {
                deleted_at: Some(self.now),
                generation: stored.generation + 1,
                ..(*stored).clone()
            }));
        }
    }

    pub fn take_over_from(&mut self, cluster: &str) {
        note!(self, "user: take over from {cluster}");
        let stored = self.api.job.as_deref().cloned();
        self.store(stored.map(|stored| Object {
            takes_over_from: Some(cluster.into()),
            ..stored
        }));
    }

    /// Kubernetes removes the records at once and takes no new one, while it waits for the job's finalizer.
    pub fn delete_namespace(&mut self) {
        note!(self, "user: delete the namespace");
        self.refuses_records = true;
        self.lose_records();
        self.delete();
        let is_gone = self.run_until(30 * MINUTE, |world| world.api.job.is_none());
        assert!(is_gone, "the namespace's deletion never ends");
        self.refuses_records = false;
    }

    /// A new Kubernetes cluster takes the place of this one. External Flinks and storage go on.
    pub fn rebuild_kubernetes(&mut self) {
        note!(self, "Kubernetes is rebuilt");
        self.cluster_id = self.unique().to_string();
        self.lose_managed_clusters();
        self.strand_jobs();
        self.lose_records();
        self.store(None);
        self.controllers
            .iter_mut()
            .for_each(|it| it.cache = self.api.clone());
        (0..self.controllers.len()).for_each(|index| self.crash(index));
    }

    fn is_current(&self, read: &Object) -> bool {
        self.api
            .job
            .as_ref()
            .is_some_and(|stored| stored.version == read.version)
    }

    /// False on a conflict. A write that changes nothing makes no new version.
    pub fn write_status(&mut self, read: &Object, status: Status) -> bool {
        if self.is_current(read) && status != read.status {
            self.store(Some(Object {
                status,
                ..read.clone()
            }));
            return true;
        }
        self.is_current(read)
    }

    /// Removes the finalizer. The garbage collector then takes the records that the job owns.
    pub fn release(&mut self, read: &Object) {
        if self.is_current(read) {
            note!(self, "api: the job is gone");
            self.check_release(read);
            let is_final = |view: &RecordView| {
                view.record
                    .as_ref()
                    .is_some_and(|record| record.restore_nonce.is_some())
            };
            Rc::make_mut(&mut self.api.records).retain(|_, view| is_final(view));
            self.store(None);
        }
    }

    pub fn edit_records(&mut self, edit: impl FnOnce(&mut BTreeMap<String, RecordView>)) {
        edit(Rc::make_mut(&mut self.api.records));
        self.publish();
    }

    fn store(&mut self, object: Option<Object>) {
        self.api.job = object.map(|object| {
            Rc::new(Object {
                version: self.api.version + 1,
                ..object
            })
        });
        self.publish();
    }

    /// Each controller's watch brings the change, sooner or later.
    fn publish(&mut self) {
        self.api.version += 1;
        self.reconcile_clusters_soon();
        for index in 0..self.controllers.len() {
            let (state, lag) = (self.api.clone(), self.lag());
            self.after(lag, move |world| world.watch(index, state));
        }
    }
}
