//! The promises about state, judged from what really happened and not from the ledger.

use std::collections::{BTreeMap, BTreeSet};

use weir_planner::{JobId, Request};
use weir_spec::{ResolvedRestore, Restore};

use crate::api::Object;
use crate::world::{World, note};

pub struct Oracle {
    /// The last checkpoint or stop that committed output, with its job.
    newest: Option<(String, JobId)>,
    /// What a run may start from: the newest state, and what the spec has allowed since. None is no state.
    allowed: BTreeSet<Option<String>>,
    /// The highest `restore.nonce` from which a run has gone on to commit.
    used_nonce: Option<i64>,
    /// The `restore` blocks in the specs of runs that have committed.
    used_blocks: Vec<ResolvedRestore>,
    /// The block that the present object was created with.
    pub first_block: Option<Restore>,
    /// What the spec allowed each submitted run: any origin at all, and under which nonce.
    submitted: BTreeMap<JobId, (bool, Option<i64>)>,
    /// The runs that their user has walked away from.
    abandoned: BTreeSet<JobId>,
    /// The runs of a Kubernetes cluster that is gone. No later job answers for their end.
    stranded: BTreeSet<JobId>,
    /// Counts writes, and calls that are not mere reads.
    pub activity: u64,
}

impl Default for Oracle {
    fn default() -> Self {
        Self {
            newest: None,
            allowed: [None].into(),
            used_nonce: None,
            used_blocks: Vec::new(),
            first_block: None,
            stranded: BTreeSet::new(),
            submitted: BTreeMap::new(),
            abandoned: BTreeSet::new(),
            activity: 0,
        }
    }
}

impl Oracle {
    pub fn allow(&mut self, origin: Option<String>) {
        self.allowed.insert(origin);
    }
}

impl World {
    /// The jobs with tasks that may be running, but for abandoned ones.
    pub fn live_jobs(&self) -> impl Iterator<Item = usize> {
        (0..self.jobs.len()).filter(|index| {
            self.jobs[*index].is_live(self.now)
                && !self.oracle.abandoned.contains(&self.jobs[*index].id)
        })
    }

    /// Those that the present Kubernetes cluster has started.
    pub fn own_live_jobs(&self) -> impl Iterator<Item = usize> {
        (self.live_jobs()).filter(|index| !self.oracle.stranded.contains(&self.jobs[*index].id))
    }

    pub fn check_one_job_at_most(&self) {
        assert!(self.live_jobs().count() <= 1, "two jobs are live");
    }

    pub fn committed(&mut self, index: usize, path: String) {
        let (job, oracle) = (self.jobs[index].id, &mut self.oracle);
        if !oracle.abandoned.contains(&job) {
            oracle.allowed = [Some(path.clone())].into();
            oracle.newest = Some((path, job));
            let block = self.jobs[index].spec.restore.iter();
            let unknown = block.filter(|block| !oracle.used_blocks.contains(block));
            oracle.used_blocks.extend(Vec::from_iter(unknown.cloned()));
            oracle.used_nonce = oracle.used_nonce.max(oracle.submitted[&job].1).or(Some(0));
        }
    }

    /// A job that finishes takes its checkpoints with it. If nobody saw it, it looks as if it never ran.
    pub fn finished(&mut self, index: usize) {
        let job = &self.jobs[index];
        if !self.oracle.abandoned.contains(&job.id) {
            self.oracle.newest = None;
            self.oracle.allowed.extend([None, job.origin.clone()]);
        }
    }

    pub fn check_start(&mut self, index: usize) {
        let (job, oracle) = (&self.jobs[index], &mut self.oracle);
        if oracle.submitted[&job.id].0 || oracle.abandoned.contains(&job.id) {
            oracle.allow(job.origin.clone());
        }
        assert!(
            oracle.allowed.contains(&job.origin),
            "{} starts from {:?}, not from {:?}",
            job.id,
            job.origin,
            oracle.allowed
        );
    }

    /// A stop that fails restarts the job from its last checkpoint, and a second stop fails both.
    pub fn check_stop(&self, index: usize) {
        let job = &self.jobs[index];
        assert!(
            job.checkpoint.is_some(),
            "{} is stopped without a checkpoint to fall back on",
            job.id
        );
        assert!(!job.is_stopping, "{} is stopped twice at once", job.id);
    }

    /// `read` is what the pass started from; its write has been stored.
    pub fn check_request(&mut self, read: &Object, request: &Request) {
        let stored = self.api.job.clone();
        let is_stored = |intent: &str| {
            stored.as_ref().is_some_and(|stored| {
                serde_json::json!(stored.status.ledger)
                    .to_string()
                    .contains(intent)
            })
        };
        match request {
            Request::Savepoint(call) => assert!(
                is_stored(&call.trigger.id),
                "a savepoint is triggered before its intent is stored"
            ),
            Request::Submit(call) => {
                let ledger = &stored.as_ref().unwrap().status.ledger;
                assert_eq!(
                    ledger.run.as_ref().map(|run| run.id),
                    Some(call.job),
                    "a job is submitted before its intent is stored"
                );
            }
            _ => {}
        }
        // A job that ran well is ended only for a spec that has passed preflight.
        let ends_run = matches!(request, Request::Cancel(call) if read.status.ledger.steady_run().is_some_and(|(_, id)| id == call.job))
            || matches!(request, Request::Savepoint(call) if call.stop && read.status.ledger.steady_run().is_some());
        let is_making_way = (read.status.ledger.release.iter())
            .filter_map(|release| release.endpoint.managed.as_deref())
            .any(|name| self.readiness(name, None) == weir_planner::Readiness::Draining);
        if ends_run
            && !is_making_way
            && read.deleted_at.is_none()
            && read.spec.state.as_deref() != Some("Suspended")
        {
            let wanted = stored
                .as_ref()
                .unwrap()
                .status
                .ledger
                .accepted
                .as_ref()
                .unwrap();
            assert!(
                wanted.suspended
                    || !wanted
                        .program
                        .main_file()
                        .unwrap()
                        .path()
                        .contains("missing"),
                "the job is stopped for a jar that is missing"
            );
        }
    }

    pub fn check_status(&mut self, object: &Object) {
        // kstatus reads these three, and only once the generation is observed.
        let standing =
            ["Ready", "Reconciling", "Stalled"].map(|condition| u8::from(object.is(condition)));
        assert_eq!(
            standing.iter().sum::<u8>(),
            1,
            "the conditions do not say one thing"
        );
        let ledger = &object.status.ledger;
        if let Some((run, release)) = ledger.run.as_ref().zip(ledger.release.as_ref()) {
            let (spec, origin) = (&release.spec, &object.status.shown.restored_from);
            let restore = spec
                .written()
                .restore
                .as_ref()
                .filter(|restore| restore.path == *origin);
            // Before its own first commit, a job takes any block that cannot be an old one from Git.
            let oracle = &self.oracle;
            let is_first = !(oracle.newest.iter()).any(|(_, job)| object.identity.started(*job));
            let is_new = spec.written().restore != oracle.first_block
                || !(spec.restore.iter()).any(|block| oracle.used_blocks.contains(block));
            let nonce = restore
                .map(|restore| restore.nonce.unwrap_or(0))
                .filter(|nonce| Some(*nonce) > oracle.used_nonce || (is_first && is_new));
            let may_be_older =
                ledger.accepted.as_ref().unwrap().allow_older_state && origin.is_some();
            self.oracle
                .submitted
                .entry(run.id)
                .or_insert((nonce.is_some() || !spec.stateful || may_be_older, nonce));
        }
        if ledger
            .accepted
            .iter()
            .chain(ledger.release.as_ref().map(|release| &release.spec))
            .any(|spec| !spec.stateful)
        {
            self.oracle.allow(None);
        }
    }

    pub fn remove_state(&mut self, path: &str) {
        note!(self, "storage: {path} is removed");
        let is_newest = self
            .oracle
            .newest
            .as_ref()
            .is_some_and(|(newest, _)| newest == path)
            && self.oracle.allowed.len() == 1;
        let is_origin = |index: usize| {
            self.jobs[index].checkpoint.is_none()
                && self.jobs[index].origin.as_deref() == Some(path)
        };
        assert!(
            !is_newest && !self.live_jobs().any(is_origin),
            "{path} is removed while it is needed"
        );
        self.storage.remove(path);
    }

    /// Only an orphan, or a deletion that has timed out, may leave a job behind.
    pub fn check_release(&mut self, object: &Object) {
        let deletion = weir_spec::ResolvedDeletion::new(&object.spec, true).unwrap();
        if deletion.mode == weir_spec::DeletionMode::Orphan
            || self.now >= object.deleted_at.unwrap() + deletion.timeout
        {
            self.oracle.abandoned.extend(self.oracle.submitted.keys());
        }
        assert_eq!(
            self.own_live_jobs().count(),
            0,
            "the object goes while its job is live"
        );
        // With no state to protect, a successor is a new job, and its restore block applies.
        if self.oracle.allowed.contains(&None) {
            self.oracle.used_nonce = None;
        }
    }

    /// The user has moved the job to this Flink, and so vouches for every stranded run that it does not list.
    pub fn taken_over(&mut self, flink: Option<usize>) {
        let is_listed = |id: &&JobId| flink.is_some_and(|flink| self.listed(flink, **id).is_some());
        let unseen = self.oracle.stranded.iter().filter(|id| !is_listed(id));
        let unseen = Vec::from_iter(unseen.copied());
        self.oracle.abandoned.extend(unseen);
    }

    pub fn cancel_stranded(&mut self, index: usize) {
        if self.oracle.stranded.contains(&self.jobs[index].id) {
            self.cancel(index);
        }
    }

    /// State that is gone from storage is known only by its records.
    pub fn lose_records(&mut self) {
        self.edit_records(BTreeMap::clear);
        if (self.oracle.newest.as_ref()).is_some_and(|(path, _)| !self.storage.contains_key(path)) {
            self.oracle.allow(None);
            self.oracle.used_nonce = None;
        }
    }

    pub fn strand_jobs(&mut self) {
        self.oracle.stranded.extend(self.oracle.submitted.keys());
        if self.oracle.allowed.contains(&None) {
            self.oracle.used_nonce = None;
        }
    }

    /// A stall for lost state is only right if the controller had no way to find it.
    pub fn check_stall(&self, object: &Object) {
        let findable = self
            .oracle
            .newest
            .as_ref()
            .filter(|(path, _)| self.storage.contains_key(path));
        if let Some((path, job)) = findable.filter(|_| object.reason() == "StateNotFound") {
            let error = object.status.shown.error.as_deref().unwrap_or_default();
            assert!(
                !error.contains(&format!("Flink job {job}")),
                "the job stalls, though its state is at {path}"
            );
        }
    }
}
