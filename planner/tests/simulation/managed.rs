//! The clusters that Weir runs, as its cluster reconciler and Kubernetes make them follow a ledger.

use weir_planner::{Endpoint, JobId, JobManagerPods, Ledger, Readiness, Release, Start, Time};

use crate::flink::{Flink, behaves};
use crate::world::{MINUTE, SECOND, World, note};

/// The name of the one cluster that jobs share.
pub const SHARED: &str = "managed";

/// An image that cannot be pulled.
pub const ABSENT_IMAGE: &str = "flink:2.3-absent";

pub struct Cluster {
    pub name: String,
    /// The uid of the job whose own cluster it is.
    job_uid: Option<String>,
    is_application: bool,
    /// The revision that its spec asks for, and whether that can start.
    wanted: (String, bool),
    pods: Pods,
    /// The run that an application's JobManager was created for.
    launched: Option<JobId>,
    exit: Option<String>,
    is_deleted: bool,
}

#[derive(Clone, Debug, PartialEq)]
enum Pods {
    Starting,
    Running(String),
    Ending,
    /// So is the FlinkCluster.
    Gone,
}

impl Flink {
    pub fn shared() -> Self {
        let cluster = Cluster {
            name: SHARED.into(),
            job_uid: None,
            is_application: false,
            wanted: ("0".into(), true),
            pods: Pods::Running("0".into()),
            launched: None,
            exit: None,
            is_deleted: false,
        };
        Self {
            cluster: Some(cluster),
            ..Self::default()
        }
    }

    pub fn has_job_manager(&self) -> bool {
        self.cluster.as_ref().is_none_or(|cluster| {
            matches!(cluster.pods, Pods::Running(_))
                && (!cluster.is_application || cluster.launched.is_some())
        })
    }
}

impl World {
    fn flink_named(&self, name: &str) -> Option<usize> {
        let is_named = |flink: &Flink| flink.cluster.as_ref().is_some_and(|it| it.name == name);
        self.flinks.iter().position(is_named)
    }

    pub fn flink_at(&self, endpoint: &Endpoint) -> Option<usize> {
        match &endpoint.managed {
            Some(name) => self.flink_named(name),
            None => Some(usize::from(endpoint.url.ends_with('1'))),
        }
    }

    fn existing(&self, name: &str) -> Option<(usize, &Cluster)> {
        let flink = self.flink_named(name)?;
        let cluster = self.flinks[flink].cluster.as_ref()?;
        (cluster.pods != Pods::Gone).then_some((flink, cluster))
    }

    fn cluster_mut(&mut self, flink: usize) -> &mut Cluster {
        self.flinks[flink].cluster.as_mut().unwrap()
    }

    fn ledger(&self) -> Option<&Ledger> {
        self.api.job.as_ref().map(|job| &job.status.ledger)
    }

    fn is_in_use(&self, name: &str) -> bool {
        self.ledger().is_some_and(|it| it.is_tenant_of(name))
    }

    pub fn is_gone(&self, name: &str) -> bool {
        self.existing(name).is_none()
    }

    pub fn cluster_trouble(&self, name: &str) -> Option<String> {
        let (_, cluster) = self.existing(name)?;
        (!cluster.wanted.1).then(|| "cannot pull the image".into())
    }

    pub fn readiness(&self, name: &str, revision: Option<&str>) -> Readiness {
        let starting = Readiness::Starting("the cluster is starting".into());
        let Some((flink, cluster)) = self.existing(name) else {
            return starting;
        };
        let (wanted, can_start) = &cluster.wanted;
        match &cluster.pods {
            _ if cluster.is_deleted && revision.is_some() => starting,
            _ if cluster.is_deleted => Readiness::Draining,
            Pods::Running(old) if old != wanted && *can_start && self.is_in_use(name) => {
                Readiness::Draining
            }
            _ if revision.is_some_and(|revision| revision != wanted) => starting,
            _ if !can_start => Readiness::Troubled("cannot pull the image".into()),
            Pods::Running(own)
                if own == wanted && (cluster.is_application || self.answers(flink)) =>
            {
                Readiness::Ready
            }
            _ => starting,
        }
    }

    pub fn job_manager_pods(&self, name: &str, job: Option<JobId>) -> JobManagerPods {
        let found = self.existing(name);
        let found = found.filter(|(_, cluster)| job.is_none() || cluster.launched == job);
        found.map_or_else(JobManagerPods::default, |(flink, cluster)| JobManagerPods {
            is_serving: self.flinks[flink].has_job_manager()
                && self.now >= self.flinks[flink].boots_until,
            exit: cluster.exit.clone(),
        })
    }

    /// What the job's reconciler does after a pass that writes nothing. True if no own cluster is left.
    pub fn sync_own_clusters(&mut self, uid: &str, ledger: &Ledger, keeps_them: bool) -> bool {
        let mut demands = ledger.demands();
        demands.retain(|demand| keeps_them && demand.own.is_some());
        for demand in &demands {
            let spec = demand.own.unwrap();
            let can_start = spec.image.as_deref() != Some(ABSENT_IMAGE);
            let wanted = (weir_planner::revision(spec), can_start);
            let options = spec.flink_configuration.as_ref();
            let is_application = options.is_some_and(|it| it.contains_key("weir.application"));
            match self.existing(demand.cluster) {
                Some((_, cluster)) if cluster.is_deleted || cluster.wanted == wanted => continue,
                Some((flink, _)) => {
                    let cluster = self.cluster_mut(flink);
                    (cluster.wanted, cluster.is_application) = (wanted, is_application);
                }
                None => {
                    let flink = self.flink_named(demand.cluster).unwrap_or_else(|| {
                        self.flinks.push(Flink::default());
                        self.flinks.len() - 1
                    });
                    self.flinks[flink].has_ha = is_application || self.random.bool();
                    self.flinks[flink].is_adaptive = self.random.bool();
                    self.flinks[flink].cluster = Some(Cluster {
                        name: demand.cluster.into(),
                        job_uid: Some(uid.into()),
                        is_application,
                        wanted,
                        pods: Pods::Starting,
                        launched: None,
                        exit: None,
                        is_deleted: false,
                    });
                }
            }
            self.clusters_changed();
        }
        let mut none_left = true;
        for flink in 0..self.flinks.len() {
            if let Some(cluster) = &mut self.flinks[flink].cluster
                && cluster.job_uid.as_deref() == Some(uid)
                && cluster.pods != Pods::Gone
                && demands.iter().all(|demand| demand.cluster != cluster.name)
            {
                none_left = false;
                if !std::mem::replace(&mut cluster.is_deleted, true) {
                    self.clusters_changed();
                }
            }
        }
        none_left
    }

    /// Someone edits the shared cluster, or deletes a job's own.
    pub fn disturb_cluster(&mut self, flink: usize) {
        let revision = self.unique().to_string();
        match &mut self.flinks[flink].cluster {
            Some(cluster) if cluster.job_uid.is_none() => cluster.wanted.0 = revision,
            Some(cluster) => cluster.is_deleted = true,
            None => return,
        }
        note!(self, "user: edits or deletes the cluster of flink {flink}");
        self.clusters_changed();
    }

    /// Every pod goes, and only the shared cluster is applied again.
    pub fn lose_managed_clusters(&mut self) {
        for flink in 0..self.flinks.len() {
            if let Some(cluster) = &mut self.flinks[flink].cluster {
                (cluster.launched, cluster.exit) = (None, None);
                cluster.pods = match cluster.job_uid {
                    Some(_) => Pods::Gone,
                    None => Pods::Starting,
                };
                self.end_all_jobs(flink);
            }
        }
    }

    fn clusters_changed(&mut self) {
        self.reconcile_clusters_soon();
        (0..self.controllers.len()).for_each(|index| self.wake(index, self.now));
    }

    pub fn reconcile_clusters_soon(&mut self) {
        let lag = self.lag() + self.random.i64(0..SECOND);
        self.after(lag, |world| {
            (0..world.flinks.len()).for_each(|flink| world.reconcile_cluster(flink));
        });
    }

    fn reconcile_cluster(&mut self, flink: usize) {
        let Some(cluster) = &self.flinks[flink].cluster else {
            return;
        };
        let (is_free, (wanted, can_start)) =
            (!self.is_in_use(&cluster.name), cluster.wanted.clone());
        match &cluster.pods {
            Pods::Gone | Pods::Ending => {}
            Pods::Starting if cluster.is_deleted => self.end_pods(flink),
            Pods::Starting if can_start => {
                let outage = self.random.i64(SECOND..40 * SECOND);
                self.cluster_mut(flink).pods = Pods::Running(wanted);
                self.restart_job_manager_for(flink, outage);
                self.clusters_changed();
            }
            Pods::Starting => {}
            Pods::Running(own) if is_free && (cluster.is_deleted || *own != wanted) => {
                self.end_pods(flink);
            }
            Pods::Running(_) if cluster.is_application => self.follow_launch(flink),
            Pods::Running(_) => {}
        }
    }

    /// Pods take a while to end, and their tasks run until they have.
    fn end_pods(&mut self, flink: usize) {
        note!(self, "flink {flink}: its pods are ending");
        self.cluster_mut(flink).pods = Pods::Ending;
        self.flink_changed(flink);
        let grace = self.random.i64(1..30 * SECOND);
        let kubernetes = self.cluster_id.clone();
        self.after(grace, move |world| {
            if world.cluster_id != kubernetes {
                return;
            }
            world.end_all_jobs(flink);
            let cluster = world.cluster_mut(flink);
            (cluster.launched, cluster.exit) = (None, None);
            cluster.pods = match cluster.is_deleted {
                true => Pods::Gone,
                false => Pods::Starting,
            };
            note!(world, "flink {flink}: its pods are gone");
            world.clusters_changed();
        });
    }

    /// An application has one JobManager for each run, and none between two.
    fn follow_launch(&mut self, flink: usize) {
        let cluster = self.flinks[flink].cluster.as_ref().unwrap();
        let owner = self.api.job.clone();
        // An orphan runs on.
        let Some(owner) = owner.filter(|job| Some(&job.identity.uid) == cluster.job_uid.as_ref())
        else {
            return;
        };
        let launch = owner.status.ledger.launch_on(&cluster.name);
        let is_other =
            |revision: Option<&str>| cluster.pods != Pods::Running(revision.unwrap().into());
        if launch.map(|launch| launch.job) == cluster.launched
            || launch.is_some_and(|launch| is_other(launch.release.spec.revision()))
        {
            return;
        }
        self.end_all_jobs(flink);
        let cluster = self.cluster_mut(flink);
        (cluster.launched, cluster.exit) = (launch.map(|launch| launch.job), None);
        self.clusters_changed();
        let Some(launch) = launch else {
            return self.flink_changed(flink);
        };
        let origin = match launch.start {
            Start::Empty => None,
            Start::From(path) => Some(path.to_owned()),
            Start::Resume => Some("file:///no-way-back".into()),
        };
        let boot = self.random.i64(SECOND..30 * SECOND);
        // The job can be far along before the pod is ready and a poll gets through.
        let unready = self.random.i64(0..8 * SECOND);
        self.restart_job_manager_for(flink, boot + unready);
        let main = match behaves(&launch.release.spec, "main-is-slow") {
            true => self.random.i64(SECOND..4 * MINUTE),
            false => 0,
        };
        let (job, release) = (launch.job, launch.release.clone());
        self.after(boot + main, move |world| {
            world.run_main(flink, job, &release, origin)
        });
    }

    fn run_main(&mut self, flink: usize, job: JobId, release: &Release, origin: Option<String>) {
        if self.cluster_mut(flink).launched != Some(job) {
            return;
        }
        if behaves(&release.spec, "main-throws") {
            return self.exit_job_manager(flink, 60 * MINUTE);
        }
        // Flink 1.20 exits where 2.3 lists a failed job.
        if self.accept_job(flink, job, release, origin).is_err()
            && self.jobs[self.jobs.len() - 1].state.has_ended()
        {
            self.exit_job_manager(flink, 60 * MINUTE);
        }
    }

    /// The JobManager's process fails, and its pod says so from then on.
    pub fn exit_job_manager(&mut self, flink: usize, outage: i64) {
        if let Some(cluster) = &mut self.flinks[flink].cluster {
            cluster.exit = Some("The JobManager exited with 1".into());
        }
        self.restart_job_manager_for(flink, outage);
        self.clusters_changed();
    }

    fn end_all_jobs(&mut self, flink: usize) {
        let manager = &mut self.flinks[flink];
        (manager.down_until, manager.boots_until) = (Time(0), Time(0));
        manager.incarnation += 1;
        let now = self.now;
        let jobs = self.jobs.iter_mut().filter(|job| job.flink == flink);
        jobs.for_each(|job| job.end_with_its_pods(now));
    }
}
