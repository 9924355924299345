//! Which state a run starts from, when the ledger alone cannot tell.

use serde_json::{Value, json};
use weir_planner::JobId;
use weir_planner::storage::{Owner, SnapshotKind};

use crate::history::{ELSEWHERE, first_spec, own_cluster, with};
use crate::scenarios::{
    checkpoint_of, restart_until_it_answers, running, until, until_reason, unwatched,
};
use crate::world::{MINUTE, SECOND, World};

fn started(fields: Value) -> World {
    let mut world = World::new(0, true);
    world.write_state(ELSEWHERE, stranger(), 40, SnapshotKind::Stop);
    world.apply(with(&first_spec(), fields));
    until_reason(&mut world, "Healthy");
    world
}

fn stranger() -> JobId {
    "0".repeat(32).try_into().unwrap()
}

fn error(world: &World) -> &str {
    let status = &world.api.job.as_ref().unwrap().status;
    status.shown.error.as_deref().unwrap()
}

fn until_runs(world: &mut World, count: usize) {
    until(world, |world| world.jobs.len() == count);
}

fn delete(world: &mut World) {
    world.delete();
    until(world, |world| world.api.job.is_none());
}

fn stalls_for_good(world: &mut World, reason: &str) {
    let runs = world.jobs.len();
    until_reason(world, reason);
    world.run_for(20 * MINUTE);
    assert_eq!(world.api.job.as_ref().unwrap().reason(), reason);
    assert_eq!(world.jobs.len(), runs);
}

#[test]
fn a_lost_run_comes_back_from_a_checkpoint_that_the_controller_never_saw() {
    let mut world = running(false);
    unwatched(&mut world, |world| {
        world.run_for(2 * MINUTE);
        restart_until_it_answers(world);
    });
    until_runs(&mut world, 2);
    assert_eq!(world.jobs[1].origin, checkpoint_of(&world, 0));
}

#[test]
fn nothing_is_guessed_while_storage_cannot_be_listed() {
    let mut world = started(json!({"recovery": {"allowOlderState": true}}));
    world.is_storage_down = true;
    restart_until_it_answers(&mut world);
    stalls_for_good(&mut world, "StorageUnavailable");
    world.is_storage_down = false;
    until_runs(&mut world, 2);
    assert_eq!(world.jobs[1].origin, checkpoint_of(&world, 0));
}

#[test]
fn older_state_that_flink_cannot_find_is_not_tried_again() {
    let lenient = json!({"recovery": {"allowOlderState": true}, "restore": {"path": ELSEWHERE}});
    let mut world = started(lenient);
    restart_until_it_answers(&mut world);
    world.storage.clear();
    until_reason(&mut world, "StateNotFound");
    assert_eq!(world.reasons["OlderState"], 1);
}

#[test]
fn a_job_that_finished_unseen_is_not_rewound_to_its_periodic_savepoint() {
    let mut world = running(false);
    world.flinks[0].forgets_soon = true;
    world.apply(with(
        &first_spec(),
        json!({"savepoints": {"interval": "40s"}}),
    ));
    until(&mut world, |world| !world.api.records.is_empty());
    unwatched(&mut world, |world| {
        world.finish(0);
        world.run_for(3 * MINUTE);
    });
    stalls_for_good(&mut world, "StateNotFound");
}

#[test]
fn two_restores_whose_runs_were_lost_before_any_progress_are_both_taken_back() {
    let mut world = running(false);
    world.write_state(ELSEWHERE, stranger(), 40, SnapshotKind::Stop);
    for nonce in [1, 2] {
        let restore = json!({"path": ELSEWHERE, "nonce": nonce});
        let fields = json!({"args": ["restores-slowly"], "restore": restore});
        world.apply(with(&first_spec(), fields));
        until_runs(&mut world, 1 + nonce);
        world.run_for(5 * SECOND);
        world.restart_job_manager_for(0, MINUTE);
    }
    world.apply(first_spec());
    until_runs(&mut world, 4);
    let stop = world.jobs[0].statistics.savepoint.clone().unwrap();
    assert_eq!(world.jobs[3].origin, stop.path);
}

#[test]
fn an_application_that_checkpoints_and_crashes_unseen_does_not_start_empty_again() {
    let mut world = World::new(0, true);
    let application = with(&first_spec(), own_cluster("flink:2.3", "Application"));
    world.apply(with(
        &application,
        json!({"args": ["ends-its-job-manager"]}),
    ));
    until_runs(&mut world, 1);
    world.cut_off(world.jobs[0].flink, 10 * SECOND);
    until_runs(&mut world, 2);
    assert_eq!(world.jobs[1].origin, checkpoint_of(&world, 0));
}

#[test]
fn a_job_whose_namespace_was_deleted_does_not_start_empty_over_its_state() {
    let mut world = running(false);
    world.delete_namespace();
    world.apply(first_spec());
    stalls_for_good(&mut world, "EarlierStateFound");
    let stop = world.jobs[0].statistics.savepoint.clone().unwrap();
    assert!(error(&world).contains(&stop.path.unwrap()));
}

#[test]
fn a_job_that_outlived_kubernetes_and_was_stopped_in_flink_does_not_start_empty() {
    let mut world = running(false);
    world.rebuild_kubernetes();
    world.apply(first_spec());
    stalls_for_good(&mut world, "PredecessorRunning");
    world.cancel(0);
    stalls_for_good(&mut world, "EarlierStateFound");
    let newest = checkpoint_of(&world, 0);
    world.apply(with(&first_spec(), json!({"restore": {"path": newest}})));
    until_runs(&mut world, 2);
    assert_eq!(world.jobs[1].origin, newest);
}

#[test]
fn an_old_restore_block_does_not_rewind_a_job_that_comes_back_without_its_status() {
    let from_git = json!({"restore": {"path": ELSEWHERE}});
    let mut world = started(from_git.clone());
    world.delete_namespace();
    world.apply(with(&first_spec(), from_git));
    stalls_for_good(&mut world, "EarlierStateFound");
}

#[test]
fn a_successor_applies_a_restore_block_unless_its_predecessor_had_it() {
    for (block, origin) in [
        (json!({"path": ELSEWHERE}), Some(ELSEWHERE)),
        (json!({"empty": true}), None),
    ] {
        let mut world = started(json!({}));
        for run in [1, 2] {
            delete(&mut world);
            world.apply(with(&first_spec(), json!({"restore": block})));
            until_reason(&mut world, "Healthy");
            let stop = world.jobs[run - 1].statistics.savepoint.clone().unwrap();
            let expected = if run == 1 {
                origin
            } else {
                stop.path.as_deref()
            };
            assert_eq!(world.jobs[run].origin.as_deref(), expected);
        }
    }
}

#[test]
fn a_job_does_not_start_beside_a_flink_job_of_its_name() {
    let mut world = World::new(0, true);
    world.namesake = Some((stranger(), "orders"));
    world.apply(first_spec());
    stalls_for_good(&mut world, "PredecessorRunning");
    assert!(error(&world).contains(&stranger().to_string()));
    world.namesake = None;
    stalls_for_good(&mut world, "EarlierStateFound");
}

#[test]
fn a_job_that_another_kubernetes_cluster_has_taken_over_does_not_resume() {
    let mut world = running(false);
    world.apply(with(&first_spec(), json!({"state": "Suspended"})));
    until_reason(&mut world, "Suspended");
    for owner in world.owners.values_mut() {
        *owner = Owner {
            cluster: "second".into(),
            restore: "none".into(),
        };
    }
    world.apply(first_spec());
    stalls_for_good(&mut world, "OwnedElsewhere");
    world.take_over_from("second");
    until_runs(&mut world, 2);
}

#[test]
fn a_savepoint_that_only_shares_a_lost_runs_prefix_is_not_taken_for_its_state() {
    let shared =
        json!({"flinkConfiguration": {"execution.checkpointing.savepoint-dir": "s3://all"}});
    let mut world = started(shared);
    world.run_for(MINUTE);
    restart_until_it_answers(&mut world);
    let path = format!("s3://all/{}1", world.jobs[0].id.savepoint_prefix());
    world.write_state(&path, stranger(), 900, SnapshotKind::Stop);
    until_runs(&mut world, 2);
    assert_eq!(world.jobs[1].origin, checkpoint_of(&world, 0));
}

#[test]
fn a_job_that_is_renamed_for_a_namesake_starts() {
    let mut world = World::new(0, true);
    world.namesake = Some((stranger(), "orders"));
    world.apply(first_spec());
    until_reason(&mut world, "PredecessorRunning");
    world.apply(with(
        &first_spec(),
        json!({"flinkConfiguration": {"pipeline.name": "other"}}),
    ));
    until_reason(&mut world, "Healthy");
}

#[test]
fn a_job_whose_code_gives_it_a_namesakes_name_is_cancelled_before_it_commits() {
    let mut world = World::new(0, true);
    (world.namesake, world.name_in_code) = (Some((stranger(), "Orders")), Some("Orders"));
    world.apply(first_spec());
    until_runs(&mut world, 1);
    stalls_for_good(&mut world, "PredecessorRunning");
    assert!(world.storage.is_empty() && world.live_jobs().count() == 0);
    world.apply(with(&first_spec(), json!({"restore": {"empty": true}})));
    until_reason(&mut world, "Healthy");
}

#[test]
fn a_job_that_has_run_elsewhere_during_its_suspension_is_not_rewound() {
    let mut world = running(false);
    world.apply(with(&first_spec(), json!({"state": "Suspended"})));
    world.run_for(10 * MINUTE);
    let later = "s3://state/shop/orders/savepoints/savepoint-000000-1";
    world.write_state(later, stranger(), 900, SnapshotKind::Stop);
    world.apply(first_spec());
    stalls_for_good(&mut world, "EarlierStateFound");
    assert!(error(&world).contains(later));
}

#[test]
fn a_restore_block_takes_a_job_over_only_if_it_names_the_state_at_which_it_was_left() {
    let mut world = running(false);
    world.apply(with(&first_spec(), json!({"state": "Suspended"})));
    until_reason(&mut world, "Suspended");
    world.write_state(ELSEWHERE, stranger(), 40, SnapshotKind::Stop);
    world.rebuild_kubernetes();
    for stale in [json!({"empty": true}), json!({"path": ELSEWHERE})] {
        world.apply(with(&first_spec(), json!({"restore": stale})));
        world.run_for(20 * MINUTE);
        assert_eq!(world.jobs.len(), 1);
    }
    let left = world.jobs[0].statistics.savepoint.clone().unwrap().path;
    world.apply(with(&first_spec(), json!({"restore": {"path": left}})));
    until_runs(&mut world, 2);
}

#[test]
fn an_application_that_never_ran_leaves_nothing_that_holds_up_its_successor() {
    let mut world = World::new(0, true);
    let application = with(&first_spec(), own_cluster("flink:2.3", "Application"));
    let failing = json!({"args": ["main-throws"], "recovery": {"maxAttempts": 0}});
    world.apply(with(&application, failing));
    until_reason(&mut world, "RecoveryExhausted");
    delete(&mut world);
    world.apply(application);
    until_reason(&mut world, "Healthy");
}
