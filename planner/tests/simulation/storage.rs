//! The jobs' files, and what the state helper does with them.

use std::collections::BTreeMap;

use weir_planner::request::{Claim, Disown, Search};
use weir_planner::storage::{
    Directory, Host, Listing, Location, Owner, Runs, SnapshotKind, StoredSnapshot,
};
use weir_planner::{Failure, JobId, Time};

use crate::world::World;

/// A complete checkpoint or savepoint.
#[derive(Clone, Copy)]
pub struct Stored {
    pub job: JobId,
    pub id: u64,
    pub kind: SnapshotKind,
    pub at: Time,
}

/// None if a search of the directory does not come across the path.
fn location(directory: &Directory, runs: Runs, path: &str) -> Option<Location> {
    let below = path.strip_prefix(&directory.path)?.strip_prefix('/')?;
    if let Some((folder, _)) = below.split_once('/') {
        let id = JobId::try_from(folder.to_owned()).ok()?;
        let is_wanted = runs == Runs::One(id) || runs == Runs::Named(id.name_tag());
        return is_wanted.then_some(Location::RunFolder);
    }
    let has_prefix = matches!(runs, Runs::One(job) if below.starts_with(&job.savepoint_prefix()));
    match directory.is_own {
        true => (has_prefix || below.starts_with("chk-") || matches!(runs, Runs::Named(_)))
            .then_some(Location::OwnDirectory),
        false => has_prefix.then_some(Location::SharedDirectory),
    }
}

impl World {
    pub fn write_state(&mut self, path: &str, job: JobId, id: u64, kind: SnapshotKind) {
        let at = self.now;
        self.storage
            .insert(path.into(), Stored { job, id, kind, at });
    }

    /// The helper needs a JobManager that answers or, for an application, a pod that can start.
    pub fn start_helper(&mut self, host: &Host) -> Result<(), Failure> {
        let can_run = match (&host.application, &host.endpoint.managed) {
            (Some(_), Some(name)) => !self.is_gone(name) && self.cluster_trouble(name).is_none(),
            _ => (self.flink_at(&host.endpoint)).is_some_and(|flink| self.answers(flink)),
        };
        match can_run && !self.is_storage_down && !self.mishap() {
            true => Ok(()),
            false => Err(Failure::unavailable("StorageUnavailable", "no answer")),
        }
    }

    pub fn search(&self, search: &Search) -> Listing {
        let mut newest = BTreeMap::new();
        for (path, stored) in &self.storage {
            let directories = match stored.kind {
                SnapshotKind::Checkpoint => &search.checkpoint_dirs,
                _ => &search.savepoint_dirs,
            };
            let mut places = directories.iter();
            let Some(location) = places.find_map(|it| location(it, search.runs, path)) else {
                continue;
            };
            let found = StoredSnapshot {
                path: path.clone(),
                id: stored.id,
                kind: stored.kind,
                location,
                modified: stored.at,
            };
            let best = newest
                .entry((found.kind, location))
                .or_insert(found.clone());
            if (found.modified, found.id) > (best.modified, best.id) {
                *best = found;
            }
        }
        let paths = search.paths.iter();
        Listing {
            at: self.now,
            snapshots: newest.into_values().collect(),
            paths: Vec::from_iter(paths.map(|path| self.storage.get(path).map(|it| it.at))),
        }
    }

    /// A JobManager's own disk is a folder that goes with its process.
    fn owner_folders(&self, host: &Host, folder: &Option<String>, is_shared: bool) -> Vec<String> {
        let flink = self.flink_at(&host.endpoint).filter(|_| is_shared);
        let local = flink.map(|flink| format!("{flink}/{}", self.flinks[flink].incarnation));
        folder.iter().cloned().chain(local).collect()
    }

    pub fn claim(&mut self, claim: &Claim) -> Option<Owner> {
        let folders = self.owner_folders(&claim.host, &claim.folder, claim.incarnation.is_some());
        let mut owners = folders.iter().filter_map(|folder| self.owners.get(folder));
        let other = owners.find(|owner| owner.cluster != self.cluster_id);
        if let Some(other) = other.filter(|it| Some(*it) != claim.replaces.as_ref()) {
            return Some(other.clone());
        }
        if other.is_some() {
            self.taken_over(self.flink_at(&claim.host.endpoint));
        }
        let owner = Owner {
            cluster: self.cluster_id.clone(),
            restore: claim.restore.clone(),
        };
        self.owners
            .extend(folders.into_iter().map(|folder| (folder, owner.clone())));
        None
    }

    pub fn disown(&mut self, call: &Disown) {
        let folders = self.owner_folders(&call.host, &call.folder, true);
        self.owners
            .retain(|folder, owner| owner.cluster != self.cluster_id || !folders.contains(folder));
    }
}
