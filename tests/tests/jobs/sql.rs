//! Jobs that are a SQL script.

use std::fs;

use serde_json::{Value, json};
use weir_tests::{Space, status, tools};

use crate::{BED, assert_runs_once};

/// The example, on this test's cluster. Its Secret's value would break a statement that it was pasted into.
fn example(space: &Space) -> Value {
    let link = space.folder.join(r"it's;$1");
    fs::create_dir_all(space.output("counts").path()).unwrap();
    std::os::unix::fs::symlink(space.output("counts").path(), &link).unwrap();
    space.secret("counts", json!({"path": link}));
    let mut job = tools::example("sql-job.yaml");
    job["spec"]["clusterName"] = "flink".into();
    job
}

#[test]
fn a_script_upgrades_with_its_state_and_a_faulty_one_stops_nothing() {
    let space = BED.space("sql");
    let manifest = example(&space);
    let script = manifest["spec"]["sql"].as_str().unwrap();
    let first = space.start(&manifest);

    for (right, wrong, line, cause) in [
        ("so_far BIGINT", "so_far BIGINT,,", 12, "Encountered"),
        (
            "FROM numbers",
            "FROM nmbers",
            18,
            "Object 'nmbers' not found",
        ),
        ("'filesystem'", "'fileystem'", 18, "identifier 'fileystem'"),
    ] {
        space.edit("counts", json!({"sql": script.replace(right, wrong)}));
        let held = space.wait_until("flinkjob", "counts", cause, |job| {
            status(job, "error").contains(cause)
        });
        let error = status(&held, "error");
        assert!(
            error.contains(&format!("statement on line {line} (")),
            "{error}"
        );
        assert!(!held["status"].to_string().contains("s;$1"), "{error}");
        assert_eq!(status(&held, "jobId"), status(&first, "jobId"));
    }

    space.edit(
        "counts",
        json!({"sql": format!("-- It's only a comment;\n{script}")}),
    );
    let same = space.wait_ready("flinkjob", "counts");
    assert_eq!(status(&same, "jobId"), status(&first, "jobId"));

    space.edit("counts", json!({"sql": script.replace("'50'", "'60'")}));
    let second = space.wait_restarted(&first);
    assert!(status(&second, "restoredFrom").contains("savepoint-"));
    assert_runs_once(&space, &second);
}

#[test]
fn a_statement_set_is_one_job() {
    let space = BED.space("sql-set");
    let table = |name: &str| {
        let path = space.output(name).path().display().to_string();
        format!(
            "CREATE TABLE {name} (n INT, c INT) WITH ('connector' = 'filesystem', 'path' = '{path}', 'format' = 'csv');"
        )
    };
    let set = "EXECUTE STATEMENT SET BEGIN INSERT INTO a VALUES (0, 1); INSERT INTO b VALUES (1, 1); END;";
    let mut job = space.job("job");
    job["spec"] = json!({
        "clusterName": "flink",
        "sql": format!("SET 'execution.runtime-mode' = 'batch'; {} {} {set}", table("a"), table("b")),
    });
    space.apply_json(&job);
    space.wait_state("job", "Finished");
    let records = ["a", "b"].map(|name| space.output(name).records());
    assert_eq!(records, [[(0, 1)], [(1, 1)]]);
    assert_eq!(BED.flink.jobs_of(&space, "job").len(), 1);
}
