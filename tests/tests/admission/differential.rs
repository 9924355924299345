//! Weir's parsers and memory models against Flink's own, in its real jars.

use std::collections::BTreeMap;
use std::process::Command;

use fastrand::Rng;
use serde_json::{Map, Value};
use weir_spec::flink::memory::Process;
use weir_spec::flink::{Settings, Version, accepts};
use weir_tests::{FlinkVersion, run, tools};

const VALUES: usize = 10_000;
const CONFIGURATIONS: usize = 5_000;

/// One answer for each question. `tests/catalogue/Oracle.java` describes both.
fn ask(flink: FlinkVersion, questions: &[Vec<String>]) -> Vec<String> {
    let hex = |text: &String| {
        text.bytes()
            .map(|byte| format!("{byte:02x}"))
            .collect::<String>()
    };
    let lines: String = questions
        .iter()
        .map(|words| words.iter().map(hex).collect::<Vec<_>>().join(" ") + "\n")
        .collect();
    let mut java = Command::new(tools::program("jdk", "java"));
    java.args(["-XX:TieredStopAtLevel=1", "-Dlog4j2.level=OFF", "-cp"])
        .arg(flink.home().join("lib/*"));
    let answers = run(
        java.arg(tools::repository().join("tests/catalogue/Oracle.java")),
        &lines,
    )
    .expect_success();
    assert_eq!(answers.lines().count(), questions.len());
    answers.lines().map(str::to_owned).collect()
}

fn pick<'a>(random: &mut Rng, words: &'a str) -> &'a str {
    random.choice(words.split('|').collect::<Vec<_>>()).unwrap()
}

fn value(random: &mut Rng, kind: &str) -> String {
    let number = "0|1|7|10|2048|007|1.5|.5|5.|-1|+1|1e3|1_0|2147483647|2147483648|9223372036854775807|9223372036854775808|8388608|٣||0x1p3|NaN";
    let kind = if random.u8(..10) == 0 {
        pick(random, "Duration|MemorySize|Boolean|Float")
    } else {
        kind
    };
    let mut parts = match kind {
        "Duration" if random.u8(..4) == 0 => {
            vec![
                pick(random, "P|PT|-PT|pt|P1DT|P1Y"),
                pick(random, number),
                pick(random, "S|M|H|D|M30S|s|,5S|W"),
            ]
        }
        "Duration" => {
            let units = "|ms|s|S|sec|secs|seconds|m|min|mins|minute|h|hour|hours|hr|d|days|w|µs|us|micros|ns|nanos|m30s|milli";
            vec![
                pick(random, number),
                pick(random, "|| |\t"),
                pick(random, units),
            ]
        }
        "MemorySize" => {
            let units =
                "|b|bytes|k|kb|Ki|m|M|mb|MB|Mi|mebibytes|megabytes|g|gb|GiB|gibibytes|t|tb|p";
            vec![
                pick(random, number),
                pick(random, "|| "),
                pick(random, units),
            ]
        }
        "Boolean" => vec![pick(random, "true|false|TRUE|False|yes|on|1|0|t|falſe")],
        "Integer" | "Long" => vec![pick(random, number), pick(random, "||||L|k")],
        "Float" | "Double" => vec![pick(random, number), pick(random, "|||f|D|%|e|E-2")],
        _ => vec![pick(random, kind.trim_start_matches("Enum:"))],
    };
    if random.u8(..6) == 0 {
        parts.insert(
            random.usize(..=parts.len()),
            pick(random, " |\n|\u{a0}|x|_|-"),
        );
    }
    if random.u8(..4) == 0 {
        parts.concat().to_lowercase()
    } else {
        parts.concat()
    }
}

fn values_agree(flink: FlinkVersion) {
    let version = Version::parse(flink.minor()).unwrap();
    let mut keys: BTreeMap<_, Vec<_>> = BTreeMap::new();
    let declared = ask(flink, &[vec!["options".into()]]).concat();
    for (key, kind) in declared
        .split('\t')
        .filter_map(|option| option.split_once(' '))
    {
        assert!(
            accepts(version, key, "").is_some(),
            "the catalogue of {version} lacks {key}"
        );
        keys.entry(kind.split(':').next().unwrap())
            .or_default()
            .push((key, kind));
    }
    assert!(
        keys.values().flatten().count() > 250 && keys.len() >= 7,
        "{keys:?}"
    );

    let random = &mut Rng::with_seed(1);
    let question = |_| {
        let of_kind = random.choice(keys.values()).unwrap();
        let (key, kind) = random.choice(of_kind).unwrap();
        vec!["value".into(), key.to_string(), value(random, kind)]
    };
    let questions: Vec<_> = (0..VALUES).map(question).collect();
    let weir = |question: &Vec<String>| {
        accepts(version, &question[1], &question[2])
            .unwrap()
            .to_string()
    };
    compare(flink, &questions, weir, "false");
}

fn memory_agrees(flink: FlinkVersion) {
    let (version, random) = (
        Version::parse(flink.minor()).unwrap(),
        &mut Rng::with_seed(2),
    );
    let question = |_| {
        let (process, parts) = match random.u8(..3) {
            0 => ("jobmanager", "heap.size|off-heap.size"),
            _ => (
                "taskmanager",
                "task.heap.size|task.off-heap.size|framework.heap.size|framework.off-heap.size|managed.size|managed.fraction|network.min|network.max|network.fraction",
            ),
        };
        let mut options = BTreeMap::new();
        for total in pick(random, "process|process|process|flink|process flink|").split_whitespace()
        {
            let size = if random.bool() {
                format!("{}m", random.u32(400..2400))
            } else {
                random.u64(1 << 28..1 << 35).to_string()
            };
            options.insert(format!("{process}.memory.{total}.size"), size);
        }
        for _ in 0..random.u8(..5) {
            let list = if random.u8(..4) == 0 {
                "jvm-metaspace.size|jvm-overhead.min|jvm-overhead.max|jvm-overhead.fraction"
            } else {
                parts
            };
            let part = pick(random, list);
            let value = match part.ends_with("fraction") {
                true => pick(random, "0|0.05|0.1|0.25|0.333|0.5|0.7|0.99|1|-0.1").to_owned(),
                false => pick(
                    random,
                    "0|1m|32m|64m|100m|128m|192m|256m|512m|1g|2g|123456789",
                )
                .to_owned(),
            };
            options.insert(format!("{process}.memory.{part}"), value);
        }
        [process.to_owned()]
            .into_iter()
            .chain(options.into_iter().flat_map(<[String; 2]>::from))
            .collect()
    };
    let questions: Vec<Vec<_>> = (0..CONFIGURATIONS).map(question).collect();
    let weir = |question: &Vec<String>| {
        let process = if question[0] == "jobmanager" {
            Process::JobManager
        } else {
            Process::TaskManager
        };
        let options: Map<_, _> = question[1..]
            .chunks(2)
            .map(|pair| (pair[0].clone(), Value::from(&*pair[1])))
            .collect();
        let layout = process.layout(&Settings::from_spec(&options), version);
        layout.map_or_else(
            |_| "refused".into(),
            |layout| format!("{} {}", layout.total, layout.heap),
        )
    };
    compare(flink, &questions, weir, "refused");
}

fn compare(
    flink: FlinkVersion,
    questions: &[Vec<String>],
    weir: impl Fn(&Vec<String>) -> String,
    refusal: &str,
) {
    let answers = ask(flink, questions);
    let pairs = questions.iter().zip(&answers);
    let wrong: Vec<_> = pairs
        .filter(|(question, answer)| weir(question) != **answer)
        .collect();
    assert!(
        wrong.is_empty(),
        "{} differ, with Flink's answers: {:?}",
        wrong.len(),
        &wrong[..wrong.len().min(12)]
    );
    let refused = answers.iter().filter(|answer| *answer == refusal).count();
    assert!(
        (questions.len() / 5..questions.len() * 4 / 5).contains(&refused),
        "{refused} refused: the inputs are one-sided"
    );
    println!(
        "Flink {}: {} agree, {refused} of them refused",
        flink.minor(),
        questions.len()
    );
}

#[test]
fn weir_accepts_exactly_the_values_that_flink_does() {
    FlinkVersion::LATEST.into_iter().for_each(values_agree);
}

#[test]
fn weir_divides_memory_to_the_byte_as_flink_does() {
    FlinkVersion::LATEST.into_iter().for_each(memory_agrees);
}
