//! The promises about state, judged by a transactional sink while everything is killed in turn.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{scope, sleep};
use std::time::Duration;

use serde_json::json;
use weir_tests::{FlinkVersion, status};

use crate::Stage;

const UPGRADES: u32 = 24;

/// Ends the watcher even if the test fails.
struct Done<'a>(&'a AtomicBool);

impl Drop for Done<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

#[test]
fn every_record_is_committed_exactly_once_through_upgrades_and_kills() {
    let stage = Stage::new("chaos", FlinkVersion::V2_3);
    let (space, flink, controller) = (&stage.space, &stage.flink, stage.controller(&[]));
    let mut job = space.start(&space.job("job"));
    let (mut random, done, mut kills) = (fastrand::Rng::with_seed(4), AtomicBool::new(false), 0);

    scope(|threads| {
        let _done = Done(&done);
        threads.spawn(|| {
            while !done.load(Ordering::Relaxed) {
                if let Ok(list) = flink.call(weir_tests::http::Method::GET, "/jobs/overview", None)
                {
                    let is_live = |job: &&serde_json::Value| job["end-time"].as_i64() < Some(0);
                    assert!(
                        list["jobs"]
                            .as_array()
                            .unwrap()
                            .iter()
                            .filter(is_live)
                            .count()
                            <= 1,
                        "{list}"
                    );
                }
                sleep(Duration::from_millis(100));
            }
        });
        for round in 1..=UPGRADES {
            let mode = if round % 4 == 0 {
                "LastState"
            } else {
                "Savepoint"
            };
            space.edit(
                "job",
                json!({"restartNonce": round, "parallelism": round % 3 + 1, "upgradeMode": mode}),
            );
            for _ in 0..random.u32(1..=3) {
                sleep(Duration::from_millis(random.u64(0..700)));
                controller.restart();
                kills += 1;
            }
            match round {
                7 => flink.restart_job_manager(),
                15 => flink.restart_task_manager(),
                _ => {}
            }
            job = space.wait_restarted(&job);
            assert_ne!(
                status(&job, "restoredFrom"),
                "",
                "round {round} started without state"
            );
            space.output("job").assert_grows_exactly_once();
        }
    });
    space.ok(&["delete", "flinkjob", "job", "--timeout=3m"]);
    let records = space.output("job").records();
    assert_eq!(
        records.last().unwrap().0 as usize + 1,
        space.output("job").assert_exactly_once()
    );
    println!(
        "{UPGRADES} upgrades, {kills} kills of the controller, {} records, each once",
        records.len()
    );
}
