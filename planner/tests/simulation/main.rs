//! The real planner against a model of Flink, storage and the API server, in virtual time.
//!
//! `WEIR_HISTORIES=N` sets how many histories run, and `WEIR_SEED=N` replays one with its steps.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod api;
mod calls;
mod controller;
mod flink;
mod history;
mod managed;
mod promises;
mod scenarios;
mod state_scenarios;
mod storage;
mod world;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use world::World;

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| {
        text.parse()
            .unwrap_or_else(|_| panic!("{name} is not a number"))
    })
}

/// How often each reason was seen, or else what went wrong.
fn run(seed: u64, traces: bool) -> Result<BTreeMap<String, u64>, String> {
    let mut world = World::new(seed, traces);
    match catch_unwind(AssertUnwindSafe(|| history::play(&mut world))) {
        Ok(()) => Ok(world.reasons),
        Err(_) if !traces => run(seed, true),
        Err(cause) => {
            let cause = cause
                .downcast_ref::<String>()
                .cloned()
                .or(cause.downcast_ref::<&str>().map(ToString::to_string));
            Err(format!(
                "{}\nseed {seed}: {}",
                world.trace.join("\n"),
                cause.unwrap_or_default()
            ))
        }
    }
}

#[test]
fn the_promises_hold_and_the_job_converges_and_falls_silent_in_every_history() {
    if let Some(seed) = setting("WEIR_SEED") {
        return drop(run(seed, true).unwrap_or_else(|steps| panic!("{steps}")));
    }
    let histories = setting("WEIR_HISTORIES").unwrap_or(10_000);
    let (next, reasons, failures) = (
        AtomicU64::new(0),
        Mutex::new(BTreeMap::new()),
        Mutex::new(Vec::new()),
    );
    std::thread::scope(|threads| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            threads.spawn(|| {
                for seed in std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed))
                    .take_while(|seed| *seed < histories)
                {
                    match run(seed, false) {
                        Ok(seen) => seen.into_keys().for_each(|reason| {
                            *reasons.lock().unwrap().entry(reason).or_insert(0) += 1
                        }),
                        Err(steps) => {
                            // A long run should bring up all its rare failures, not only the first.
                            let mut failures = failures.lock().unwrap();
                            failures.push(steps);
                            if failures.len() >= 20 {
                                next.store(histories, Ordering::Relaxed);
                            }
                        }
                    }
                }
            });
        }
    });
    if let Some((steps, others)) = failures.into_inner().unwrap().split_first() {
        let others = others
            .iter()
            .filter_map(|steps| steps.rsplit_once("\nseed "));
        let others = String::from_iter(others.map(|(_, cause)| format!("\nseed {cause}")));
        panic!("{steps}{others}");
    }
    let reasons: BTreeMap<String, u64> = reasons.into_inner().unwrap();
    println!("{histories} histories; in how many each event came up: {reasons:#?}");
    // Histories that never got into trouble would prove nothing.
    let hard = "DeletionTimedOut EarlierStateFound JobLost MoveBlocked OlderState OwnedElsewhere ResumedFromPredecessor RolledBack SavepointFailed StateNotFound SubmitUnconfirmed CrashLoop";
    for reason in hard.split(' ') {
        assert!(reasons.contains_key(reason), "no history came to {reason}");
    }
}
