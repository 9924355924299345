//! The jobs that one poll found, and how they differ from those of the poll before.

use std::collections::HashSet;

use weir_planner::{JobId, JobView, NameTag, Time};

use super::replies::ListedJob;

#[derive(Default)]
pub(super) struct ListedJobs {
    /// Sorted by name tag and id.
    all: Vec<JobView>,
    /// The live ones that someone else has started, with their names.
    foreign: Vec<(String, JobId)>,
    /// Weir's live ones that have one of those names.
    contested: Vec<(String, JobId)>,
}

fn order(id: JobId) -> (NameTag, JobId) {
    (id.name_tag(), id)
}

impl ListedJobs {
    pub fn new(mut listed: Vec<ListedJob>, before: &Self, seen_at: Time) -> Self {
        // A job that has just ended may be listed both as running and as archived.
        listed.sort_by_cached_key(|job| {
            let newest_first = std::cmp::Reverse(job.last_modification);
            (order(job.jid), !job.state.has_ended(), newest_first)
        });
        listed.dedup_by_key(|job| job.jid);
        let view = |job: &ListedJob| {
            let since = |since| JobView {
                id: job.jid,
                state: job.state,
                tasks: job.tasks,
                flink_time: job.last_modification,
                since,
            };
            let unchanged = before.get(job.jid).filter(|old| **old == since(old.since));
            unchanged.copied().unwrap_or(since(seen_at))
        };
        let all = listed.iter().map(view).collect();
        let live = listed.into_iter().filter(|job| !job.state.has_ended());
        let (mut contested, foreign): (Vec<_>, Vec<_>) =
            (live.map(|job| (job.name, job.jid))).partition(|(_, id)| id.looks_derived());
        let names = HashSet::<&String>::from_iter(foreign.iter().map(|(name, _)| name));
        contested.retain(|(name, _)| names.contains(name));
        contested.shrink_to_fit();
        Self {
            all,
            foreign,
            contested,
        }
    }

    pub fn contested_name(&self, job: JobId) -> Option<&str> {
        let found = self.contested.iter().find(|(_, id)| *id == job);
        found.map(|(name, _)| name.as_str())
    }

    pub fn foreign(&self, name: &str) -> Vec<JobId> {
        let named = self.foreign.iter().filter(|(other, _)| other == name);
        named.map(|(_, id)| *id).collect()
    }

    pub fn get(&self, id: JobId) -> Option<&JobView> {
        let index = self
            .all
            .binary_search_by_key(&order(id), |job| order(job.id));
        self.all.get(index.ok()?)
    }

    pub fn tagged(&self, tag: NameTag) -> Vec<JobView> {
        let first = self.all.partition_point(|job| job.id.name_tag() < tag);
        let tagged = self.all[first..].iter().copied();
        tagged.take_while(|job| job.id.name_tag() == tag).collect()
    }

    pub fn lacks_any_of(&self, before: &Self) -> bool {
        self.all != before.all && before.all.iter().any(|job| self.get(job.id).is_none())
    }

    /// The tags of the jobs that have come, changed or gone.
    pub fn changes_since(&self, before: &Self) -> Vec<NameTag> {
        if self.all == before.all {
            return Vec::new();
        }
        let changed = self
            .all
            .iter()
            .filter(|job| before.get(job.id) != Some(job));
        let gone = before.all.iter().filter(|job| self.get(job.id).is_none());
        changed.chain(gone).map(|job| job.id.name_tag()).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use serde_json::json;
    use weir_planner::FlinkState;

    use super::*;

    fn id(digit: &str) -> JobId {
        digit.repeat(32).try_into().unwrap()
    }

    fn list(jobs: &[(&str, &str)], before: &ListedJobs, second: u64) -> ListedJobs {
        let job = |&(digit, state): &(&str, &str)| {
            serde_json::from_value(json!({"jid": id(digit), "state": state})).unwrap()
        };
        let seen_at = Time::default() + Duration::from_secs(second);
        ListedJobs::new(jobs.iter().map(job).collect(), before, seen_at)
    }

    #[test]
    fn a_job_that_is_listed_twice_counts_as_ended() {
        let twice = [("0", "RUNNING"), ("0", "FINISHED")];
        let found = list(&twice, &ListedJobs::default(), 0).tagged(id("0").name_tag());
        let states = Vec::from_iter(found.iter().map(|job| job.state));
        assert_eq!(states, [FlinkState::Finished]);
    }

    #[test]
    fn only_the_jobs_that_come_change_or_go_count_as_changes() {
        let running = ["3", "1", "2"].map(|digit| (digit, "RUNNING"));
        let first = list(&running, &ListedJobs::default(), 0);
        assert_eq!(list(&running, &first, 1).changes_since(&first), []);

        let second = list(&[("4", "CREATED"), running[1], ("2", "FAILED")], &first, 1);
        let tags = ["2", "4", "3"].map(|digit| id(digit).name_tag());
        assert_eq!(second.changes_since(&first), tags);
        assert!(second.lacks_any_of(&first) && !first.lacks_any_of(&first));
    }
}
