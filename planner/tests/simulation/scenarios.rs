//! Single failures that only the model can stage at will.

use serde_json::json;

use crate::history::{first_spec, with};
use crate::world::{MINUTE, SECOND, World};

pub fn running(has_ha: bool) -> World {
    let mut world = World::new(0, true);
    world.flinks[0].has_ha = has_ha;
    world.apply(first_spec());
    until_reason(&mut world, "Healthy");
    world
}

pub fn until(world: &mut World, is_done: impl Fn(&World) -> bool) {
    let is_done = world.run_until(10 * MINUTE, is_done);
    assert!(is_done, "{}", world.trace.join("\n"));
}

pub fn until_reason(world: &mut World, reason: &str) {
    until(world, |world| {
        world.api.job.as_ref().unwrap().reason() == reason
    });
}

/// The controller makes no pass meanwhile, but keeps the answers to its calls.
pub fn unwatched(world: &mut World, events: impl FnOnce(&mut World)) {
    world.controllers[0].is_active = false;
    events(world);
    world.poll(0, 0);
    world.boot(0);
}

pub fn restart_until_it_answers(world: &mut World) {
    world.restart_job_manager(0);
    world.run_for(world.flinks[0].down_until.0 - world.now.0);
}

pub fn checkpoint_of(world: &World, index: usize) -> Option<String> {
    Some(world.jobs[index].checkpoint.clone().unwrap().path.unwrap())
}

#[test]
fn a_pass_over_a_stale_object_neither_stops_nor_submits_again() {
    let mut world = running(false);
    world.apply(with(&first_spec(), json!({"parallelism": 2})));
    let mut versions = Vec::new();
    while world.api.job.as_ref().unwrap().reason() != "Healthy" {
        let version = world.api.version;
        versions.push(world.api.job.clone());
        assert!(world.run_until(MINUTE, |world| world.api.version != version));
    }
    assert!(versions.len() >= 4);
    for stale in versions {
        world.controllers[0].cache.job = stale;
        world.wake(0, world.now);
        world.run_for(MINUTE);
    }
    assert_eq!(
        (
            world.jobs.len(),
            world.reasons["Stopping"],
            world.reasons["Submitted"]
        ),
        (2, 1, 2)
    );
    assert_eq!(world.managed_job(), Some(1));
}

#[test]
fn nothing_is_submitted_while_a_job_manager_with_ha_lists_no_jobs() {
    let mut world = running(true);
    for _ in 0..20 {
        world.restart_job_manager(0);
        world.run_for(3 * MINUTE);
        until_reason(&mut world, "Healthy");
    }
    assert!(world.reasons["JobMissing"] > 10);
    assert_eq!((world.jobs.len(), world.reasons["Submitted"]), (1, 1));
}

#[test]
fn a_job_that_fails_every_minute_is_a_crash_loop_until_it_has_run_for_a_while() {
    let mut world = running(false);
    for _ in 0..3 {
        world.run_for(MINUTE);
        world.fail_over(0);
    }
    world.run_for(MINUTE);
    assert_eq!(world.api.job.as_ref().unwrap().reason(), "CrashLoop");
    until_reason(&mut world, "Healthy");
}

#[test]
fn a_wait_for_a_cluster_that_never_comes_becomes_a_stall() {
    let mut world = World::new(0, true);
    world.apply(with(&first_spec(), json!({"clusterName": "absent"})));
    for (minutes, standing) in [(4, "Reconciling"), (2, "Stalled")] {
        world.run_for(minutes * MINUTE);
        assert!(world.api.job.as_ref().unwrap().is(standing));
    }
}

#[test]
fn the_checkpoint_that_a_switch_to_stateless_sets_aside_is_kept() {
    let mut world = running(false);
    let stateless = with(&first_spec(), json!({"upgradeMode": "Stateless"}));
    for spec in [
        stateless.clone(),
        with(&stateless, json!({"restartNonce": 1})),
    ] {
        world.apply(spec);
        world.run_for(5 * MINUTE);
    }
    assert_eq!(world.managed_job(), Some(1));
    assert!(
        world
            .storage
            .values()
            .any(|stored| stored.job == world.jobs[0].id)
    );
}

#[test]
fn a_job_that_failed_unseen_right_after_a_periodic_savepoint_is_restored_from_its_checkpoint() {
    let mut world = running(false);
    world.flinks[0].forgets_soon = true;
    let periodic = json!({"savepoints": {"interval": "40s"}});
    world.apply(with(&first_spec(), periodic));
    until(&mut world, |world| !world.api.records.is_empty());
    unwatched(&mut world, |world| {
        world.fail(0, "the job failed");
        world.run_for(3 * MINUTE);
    });
    until(&mut world, |world| world.jobs.len() == 2);
    assert_eq!(world.jobs[1].origin, checkpoint_of(&world, 0));
}

#[test]
fn the_wait_for_a_missing_job_begins_again_with_each_job_manager() {
    let mut world = running(true);
    world.restart_job_manager(0);
    until_reason(&mut world, "JobMissing");
    unwatched(&mut world, |world| {
        world.run_for(10 * MINUTE);
        restart_until_it_answers(world);
        assert_eq!(world.managed_job(), None);
    });
    until_reason(&mut world, "Healthy");
    assert_eq!(world.jobs.len(), 1);
}

fn started_by_a_main_that_throws() -> World {
    let mut world = World::new(0, true);
    (world.flinks[0].has_ha, world.flinks[0].forgets_soon) = (true, true);
    world.apply(with(&first_spec(), json!({"args": ["main-throws-after"]})));
    until(&mut world, |world| world.jobs.len() == 1);
    world
}

#[test]
fn the_job_of_a_refused_call_is_awaited_if_its_job_manager_has_restarted() {
    let mut world = started_by_a_main_that_throws();
    unwatched(&mut world, |world| {
        restart_until_it_answers(world);
        assert_eq!(world.managed_job(), None);
    });
    until_reason(&mut world, "Healthy");
    assert_eq!(world.jobs.len(), 1);
}

#[test]
fn the_state_of_a_refused_call_is_looked_for_if_its_job_may_have_left_the_list() {
    let mut world = started_by_a_main_that_throws();
    unwatched(&mut world, |world| {
        world.run_for(MINUTE);
        world.fail(0, "the job failed");
        world.run_for(3 * MINUTE);
    });
    until(&mut world, |world| world.jobs.len() == 2);
    assert_eq!(world.jobs[1].origin, checkpoint_of(&world, 0));
}

#[test]
fn a_stall_behind_an_orphan_that_goes_on_checkpointing_falls_silent() {
    let mut world = World::new(0, true);
    let orphan = json!({
        "upgradeMode": "Stateless",
        "flinkConfiguration": {"execution.checkpointing.interval": "30s"},
        "deletion": {"mode": "Orphan"},
    });
    world.apply(with(&first_spec(), orphan));
    world.run_for(MINUTE);
    world.delete();
    until(&mut world, |world| world.api.job.is_none());
    world.apply(with(&first_spec(), json!({"clusterName": "flink-1"})));
    until_reason(&mut world, "EarlierStateFound");
    world.run_for(MINUTE);
    let version = world.api.version;
    world.run_for(5 * MINUTE);
    assert_eq!(world.api.version, version);
}

fn overdue_without_a_record() -> World {
    let mut world = running(false);
    world.refuses_records = true;
    world.apply(with(&first_spec(), json!({"deletion": {"timeout": "20s"}})));
    world.delete();
    world.run_for(21 * SECOND);
    world
}

#[test]
fn an_overdue_deletion_does_not_give_up_its_final_record_after_a_few_tries() {
    let mut world = overdue_without_a_record();
    unwatched(&mut world, |world| world.run_for(MINUTE));
    world.run_for(5 * SECOND);
    world.refuses_records = false;
    until(&mut world, |world| world.api.job.is_none());
    assert!(world.api.records.values().any(|view| view.is_live_final()));
}

#[test]
fn a_deletion_whose_record_is_always_refused_ends_and_names_the_state() {
    let mut world = overdue_without_a_record();
    assert!(world.run_until(MINUTE, |world| world.api.job.is_none()));
    let savepoint = world.jobs[0].statistics.savepoint.clone().unwrap();
    let names_it = |step: &String| {
        step.contains("event DeletionTimedOut") && step.contains(savepoint.path.as_ref().unwrap())
    };
    assert!(world.trace.iter().any(names_it));
}

#[test]
fn a_final_record_does_not_name_state_that_a_stateless_run_has_outrun() {
    let mut world = running(false);
    let stateless = json!({
        "upgradeMode": "Stateless",
        "flinkConfiguration": {"execution.checkpointing.interval": "30s"},
        "deletion": {"mode": "Savepoint"},
    });
    world.apply(with(&first_spec(), stateless));
    until(&mut world, |world| world.jobs.len() == 2);
    unwatched(&mut world, |world| {
        world.run_for(MINUTE);
        world.fail_over(1);
        world.delete();
    });
    until(&mut world, |world| world.api.job.is_none());
    world.apply(first_spec());
    until(&mut world, |world| world.jobs.len() == 3);
    assert_eq!(world.jobs[2].origin, checkpoint_of(&world, 1));
}

#[test]
fn an_edit_of_a_stalled_job_gets_a_whole_deadline_of_its_own() {
    let mut world = World::new(0, true);
    for cluster in ["absent", "absent-too"] {
        world.apply(with(&first_spec(), json!({"clusterName": cluster})));
        for (minutes, standing) in [(4, "Reconciling"), (2, "Stalled")] {
            world.run_for(minutes * MINUTE);
            assert!(world.api.job.as_ref().unwrap().is(standing), "{cluster}");
        }
    }
}

#[test]
fn a_move_to_a_cluster_that_falls_silent_before_it_takes_the_job_is_rolled_back() {
    let mut world = running(false);
    world.apply(with(&first_spec(), json!({"clusterName": "flink-1"})));
    until_reason(&mut world, "Submitting");
    world.flinks[1].down_until = weir_planner::Time(world.now.0 + 60 * MINUTE);
    world.run_for(MINUTE);
    let edit = json!({"clusterName": "flink-1", "rollout": {"deadline": "2m"}});
    world.apply(with(&first_spec(), edit));
    until(&mut world, |world| world.jobs.len() == 2);
    assert_eq!(world.api.job.as_ref().unwrap().reason(), "RolledBack");
    assert_eq!(world.jobs[1].flink, 0);
    assert!(world.jobs[1].origin.is_some());
}

#[test]
fn periodic_savepoints_with_nowhere_to_go_are_not_taken_up_in_silence() {
    let mut world = World::new(0, true);
    let stateless = json!({"upgradeMode": "Stateless", "clusterName": "without-state-dir"});
    let stateless = with(&first_spec(), stateless);
    world.apply(stateless.clone());
    until_reason(&mut world, "Healthy");
    world.apply(with(&stateless, json!({"savepoints": {"interval": "1h"}})));
    until_reason(&mut world, "StateDirMissing");
}
