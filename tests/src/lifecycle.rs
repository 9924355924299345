//! One job's whole life, which every Flink version and state backend must get through.

use serde_json::{Value, json};

use crate::{Space, status};

/// Takes the job `job` from its submission to its deletion, and judges its output after each step.
/// `lose_job_manager` returns once the job that it is given runs again.
pub fn live_through(space: &Space, job: &Value, lose_job_manager: impl FnOnce(&Value)) {
    let (mut running, output) = (space.start(job), space.output("job"));
    for (mode, parallelism, state) in [("Savepoint", 2, "/savepoint-"), ("LastState", 1, "/chk-")] {
        space.edit(
            "job",
            json!({"upgradeMode": mode, "parallelism": parallelism}),
        );
        running = space.wait_restarted(&running);
        assert!(
            status(&running, "restoredFrom").contains(state),
            "{running}"
        );
        output.assert_grows_exactly_once();
    }

    let args = &space.job_with_args("job", &["--uid", "renamed"])["spec"]["args"];
    space.edit("job", json!({"upgradeMode": "Savepoint", "args": args}));
    let back = space.wait_rolled_back("job");
    assert!(
        status(&back, "error").contains("Cannot map checkpoint/savepoint state"),
        "{back}"
    );
    space.set_args("job", &[]);
    output.assert_grows_exactly_once();

    lose_job_manager(&space.wait_ready("flinkjob", "job"));
    output.assert_grows_exactly_once();

    space.ok(&["delete", "flinkjob", "job", "--timeout=3m"]);
    let records = space.list("flinksavepoint");
    let is_final = |it: &&Value| it["spec"]["record"]["reason"] == "Final";
    let last = records.iter().find(is_final).expect("a final record");
    assert!(
        last["spec"]["record"]["path"]
            .to_string()
            .contains("/savepoint-"),
        "{last}"
    );
    output.assert_exactly_once();
}

/// A way to keep state, other than on the heap with aligned checkpoints.
#[derive(Clone, Copy, Debug)]
pub enum Backend {
    IncrementalRocksDb,
    ForSt,
    Changelog,
    Unaligned,
}

impl Backend {
    /// Adds the least that turns it on to the job's options, as Flink 1.20 and later name them.
    pub fn configure(self, job: &mut Value) {
        let options = match self {
            Self::IncrementalRocksDb => {
                json!({"state.backend.type": "rocksdb", "execution.checkpointing.incremental": true})
            }
            Self::ForSt => json!({"state.backend.type": "forst"}),
            Self::Changelog => {
                json!({"state.changelog.enabled": true, "execution.state-recovery.claim-mode": "CLAIM"})
            }
            Self::Unaligned => json!({"execution.checkpointing.unaligned.enabled": true}),
        };
        json_patch::merge(&mut job["spec"]["flinkConfiguration"], &options);
    }

    /// Checks the reply to `GET /jobs/:id/checkpoints/config`.
    #[track_caller]
    pub fn assert_in_effect(self, config: &Value) {
        let backend = config["state_backend"].to_string();
        let is_in_effect = match self {
            Self::IncrementalRocksDb => backend.contains("RocksDB"),
            Self::ForSt => backend.contains("ForSt"),
            Self::Changelog => config["state_changelog_enabled"] == true,
            Self::Unaligned => config["unaligned_checkpoints"] == true,
        };
        assert!(is_in_effect, "{self:?} is not in effect: {config}");
    }
}
