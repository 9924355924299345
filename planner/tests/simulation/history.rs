//! One random history: edits and faults, then calm, in which the job must converge and fall silent.

use serde_json::{Value, json};
use weir_planner::storage::SnapshotKind;
use weir_spec::FlinkJobSpec;

use crate::controller::Controller;
use crate::flink::behaves;
use crate::managed::{ABSENT_IMAGE, SHARED};
use crate::world::{MINUTE, SECOND, World, note};

pub const ELSEWHERE: &str = "s3://elsewhere/savepoint-1";
const TYPO: &str = "s3://elsewhere/typo";

pub fn first_spec() -> FlinkJobSpec {
    serde_json::from_value(json!({"clusterName": "flink-0", "jarUri": "https://a.example/1.jar"}))
        .unwrap()
}

pub fn with(spec: &FlinkJobSpec, fields: Value) -> FlinkJobSpec {
    let mut spec = json!(spec);
    spec.as_object_mut()
        .unwrap()
        .extend(fields.as_object().unwrap().clone());
    serde_json::from_value(spec).unwrap()
}

pub fn play(world: &mut World) {
    world.mishaps = world.random.choice([0, 2, 5, 10, 20]).unwrap();
    for flink in &mut world.flinks {
        (flink.has_ha, flink.is_adaptive, flink.forgets_soon) = (
            world.random.u8(..3) == 0,
            world.random.bool(),
            world.random.u8(..4) == 0,
        );
    }
    let stranger = "0".repeat(32).try_into().unwrap();
    world.write_state(ELSEWHERE, stranger, 40, SnapshotKind::Stop);
    note!(
        world,
        "mishaps: {}%, HA: {:?}",
        world.mishaps,
        Vec::from_iter(world.flinks.iter().map(|flink| flink.has_ha))
    );

    let mut specs = vec![first_spec()];
    if world.random.bool() {
        specs[0] = with(&specs[0], placement(&mut world.random));
    }
    if world.random.bool() {
        specs.push(edited(world, &specs));
    }
    world.apply(specs[specs.len() - 1].clone());
    for _ in 0..world.random.u8(2..14) {
        // Short pauses land in the middle of a transition.
        let longest = world
            .random
            .choice([100, SECOND, 5 * SECOND, 30 * SECOND, 3 * MINUTE])
            .unwrap();
        let pause = world.random.i64(0..longest);
        world.run_for(pause);
        if world.random.bool() {
            specs.push(edited(world, &specs));
            world.apply(specs[specs.len() - 1].clone());
        } else {
            disturb(world);
        }
    }
    calm_down(world, &specs[specs.len() - 1]);
}

/// The fields of a job with a cluster of its own.
pub fn own_cluster(image: &str, mode: &str) -> Value {
    json!({"clusterName": null, "executionMode": mode, "cluster": {"image": image, "stateDir": "s3://state"}})
}

fn placement(random: &mut fastrand::Rng) -> Value {
    if random.bool() {
        let name = random.choice(["flink-0", "flink-1", "flink-1", SHARED, SHARED, "absent"]);
        return json!({"clusterName": name, "executionMode": null, "cluster": null});
    }
    let image = random.choice(["flink:2.3", "flink:2.3", "flink:2.3.1", ABSENT_IMAGE]);
    let mode = random.choice(["Session", "Application", "Application"]);
    own_cluster(image.unwrap(), mode.unwrap())
}

fn edited(world: &mut World, specs: &[FlinkJobSpec]) -> FlinkJobSpec {
    let (nonce, random) = (world.unique(), &mut world.random);
    let behaviours = [
        "main-is-slow",
        "main-throws",
        "main-throws-after",
        "cannot-restore",
        "restores-slowly",
        "crashes",
        "crashes-later",
        "ends-its-job-manager",
        "finishes",
    ];
    let fields = match random.u8(..25) {
        0..=2 => json!({"jarUri": format!("https://a.example/{nonce}.jar"), "args": []}),
        3..=6 => json!({"args": [random.choice(behaviours)]}),
        7 => json!({"jarUri": "https://a.example/missing.jar"}),
        8 => json!({"parallelism": random.choice([0, 2, 3, 9])}),
        9 | 10 => json!({"state": random.choice(["Running", "Suspended"])}),
        11 | 12 => {
            json!({"upgradeMode": random.choice(["Savepoint", "LastState", "LastState", "Stateless"]), "restartNonce": nonce})
        }
        13 | 14 | 22 => placement(random),
        15 => {
            json!({"restore": {"path": random.choice([ELSEWHERE, ELSEWHERE, TYPO]), "nonce": random.u8(..3)}})
        }
        16 => json!({"restore": {"empty": true, "nonce": random.u8(..3)}}),
        17 => json!({"savepoints": {"interval": "40s", "keep": 1}}),
        18 => {
            json!({"recovery": {"maxAttempts": random.u8(..3), "allowOlderState": random.bool()}})
        }
        19 => {
            json!({"rollout": {"deadline": "30s", "rollback": random.bool(), "clusterStrategy": random.choice(["Warm", "InPlace"])}})
        }
        20 => {
            json!({"deletion": {"mode": random.choice(["Savepoint", "Cancel", "Orphan"]), "timeout": random.choice(["20s", "5m"])}})
        }
        21 => json!({"flinkConfiguration": {"execution.checkpointing.interval": "30s"}}),
        _ => return random.choice(specs).unwrap().clone(),
    };
    with(&specs[specs.len() - 1], fields)
}

/// Only then can a controller tell that state is missing.
fn is_known_to_have_state(world: &World, index: usize) -> bool {
    let (job, object) = (&world.jobs[index], world.api.job.as_ref());
    let steady = object.and_then(|object| object.status.ledger.steady_run());
    !world.flinks[job.flink].has_ha
        && job.spec.stateful
        && job.checkpoint.is_some()
        && steady.is_some_and(|(_, id)| id == job.id)
}

fn disturb(world: &mut World) {
    let job = world.managed_job();
    let flink = job.map_or(0, |index| world.jobs[index].flink);
    match (world.random.u8(..17), job) {
        (0 | 1, _) => world.restart_job_manager(flink),
        (2, _) => {
            let outage = world.random.i64(1..6 * MINUTE);
            world.cut_off(flink, outage);
        }
        (3 | 4, _) => world.delete(),
        (5, _) if world.controllers.len() == 1 => {
            note!(world, "a second controller takes itself for the leader");
            world.controllers.push(Controller::default());
            world.boot(1);
        }
        (6, _) => world.flinks[flink].jars.clear(),
        (7, Some(index)) => world.cancel(index),
        (8, Some(index)) => world.fail(index, "the job failed"),
        (9, Some(index)) if world.jobs[index].tasks_run => world.fail_over(index),
        (10, _) => world.disturb_cluster(flink),
        (11, _) => {
            let outage = world.random.i64(SECOND..10 * MINUTE);
            world.exit_job_manager(flink, outage);
        }
        (12, _) => world.delete_namespace(),
        (13, _) => world.rebuild_kubernetes(),
        (14, Some(index)) if is_known_to_have_state(world, index) => {
            note!(
                world,
                "storage: the job's checkpoint is lost with its JobManager"
            );
            world.restart_job_manager(flink);
            let lost = world.jobs[index].checkpoint.clone();
            world.storage.remove(&lost.unwrap().path.unwrap());
        }
        _ => world.crash(0),
    }
}

fn calm_down(world: &mut World, last: &FlinkJobSpec) {
    note!(world, "calm");
    world.mishaps = 0;
    if world.controllers.len() > 1 {
        let life = world.unique();
        (world.controllers[1].is_active, world.controllers[1].life) = (false, life);
    }
    if world
        .api
        .job
        .as_ref()
        .is_some_and(|job| job.deleted_at.is_some())
    {
        assert!(
            world.run_until(20 * MINUTE, |world| world.api.job.is_none()),
            "the deletion never ends"
        );
    }
    // Only what can never work is mended, so that most histories end without a fresh start.
    let mut fields = json!({"savepoints": null, "parallelism": last.parallelism.filter(|count| (1..=8).contains(count))});
    let fine = ["main-throws-after", "finishes"];
    if last
        .args
        .first()
        .is_some_and(|argument| !fine.contains(&&*argument.to_string()))
    {
        fields["args"] = json!([]);
    }
    for (field, good) in [
        ("jarUri", "https://a.example/1.jar"),
        ("clusterName", "flink-0"),
    ] {
        let given = json!(last)[field].to_string();
        if given.contains("missing") || given.contains("absent") {
            fields[field] = good.into();
        }
    }
    if (last.cluster.as_ref()).is_some_and(|own| own.image.as_deref() == Some(ABSENT_IMAGE)) {
        fields["cluster"] = own_cluster("flink:2.3", "")["cluster"].take();
    }
    if last
        .restore
        .as_ref()
        .is_some_and(|restore| restore.path.as_ref().is_some_and(|path| path != ELSEWHERE))
    {
        fields["restore"] = Value::Null;
    }
    world.apply(with(last, fields));
    converge(world);

    let object = world.api.job.clone().unwrap();
    let live: Vec<_> = world
        .own_live_jobs()
        .map(|index| &world.jobs[index])
        .collect();
    match (object.reason(), live.as_slice()) {
        ("Suspended" | "Finished", []) => {}
        ("Healthy", [job]) => {
            let wanted = weir_planner::Spec::new(object.spec.clone()).unwrap();
            assert!(
                job.tasks_run && !wanted.needs_restart_after(&job.spec),
                "the job is Ready, but runs another spec"
            );
            assert_eq!(object.status.shown.job_id, Some(job.id.to_string()));
        }
        (reason, live) => panic!("the job is {reason} with {} live jobs", live.len()),
    }
    let activity = world.oracle.activity;
    world.run_for(3 * MINUTE);
    assert_eq!(
        world.oracle.activity, activity,
        "the controller does not fall silent"
    );

    world.delete();
    assert!(
        world.run_until(2 * MINUTE, |world| world.api.job.is_none()),
        "a deletion in calm takes long"
    );
}

/// Waits until the job has been Ready for a while, doing what the manual says for each stall that lasts.
fn converge(world: &mut World) {
    let is_at_rest = |world: &World| {
        let job = world.api.job.as_ref().unwrap();
        let runs_out = world
            .live_jobs()
            .any(|index| behaves(&world.jobs[index].spec, "finishes"));
        (job.is("Ready") && !runs_out || job.is("Stalled"))
            && world
                .flinks
                .iter()
                .all(|flink| world.now >= flink.down_until)
            && world.controllers[0].is_active
    };
    for _ in 0..20 {
        assert!(
            world.run_until(90 * MINUTE, is_at_rest),
            "the job does not come to rest"
        );
        let version = world.api.version;
        world.run_for(2 * MINUTE);
        let job = world.api.job.clone().unwrap();
        if world.api.version != version && job.reason() != "RolledBack" {
            continue;
        }
        world.check_stall(&job);
        let nonce = world.unique();
        // Whether a run from a mistyped path got anywhere cannot always be told once Flink has forgotten it.
        let is_unknowable = job
            .status
            .ledger
            .accepted
            .as_ref()
            .unwrap()
            .allow_older_state;
        let runs_from_typo =
            is_unknowable && job.status.shown.restored_from.as_deref() == Some(TYPO);
        match job.reason() {
            _ if job.is("Ready") => return,
            "StateNotFound" | "EarlierStateFound" => world.apply(with(
                &job.spec,
                json!({"restore": {"empty": true, "nonce": nonce}}),
            )),
            "RecoveryExhausted" | "RolledBack" if runs_from_typo => {
                world.apply(with(
                    &job.spec,
                    json!({"restore": {"empty": true, "nonce": nonce}}),
                ));
            }
            "RecoveryExhausted" | "OutcomeUnknown" | "RolledBack" => {
                world.apply(with(&job.spec, json!({"restartNonce": nonce})))
            }
            "PredecessorRunning" => (0..world.jobs.len()).for_each(|index| world.cancel(index)),
            "OwnedElsewhere" => {
                let mut owners = world.owners.values().map(|owner| owner.cluster.clone());
                let error = job.status.shown.error.as_deref().unwrap();
                let named = owners.find(|cluster| error.contains(&format!("cluster {cluster} ")));
                world.take_over_from(&named.unwrap());
                (0..world.jobs.len()).for_each(|index| world.cancel_stranded(index));
                world.run_for(5 * MINUTE);
            }
            _ => world.run_for(10 * MINUTE),
        }
    }
    panic!("the job does not converge");
}
