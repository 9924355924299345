//! What a job runs and how: its one program, that program's files, and the execution mode.

use super::{field::Field, python, sql};
use crate::{
    Code, ExecutionMode, FieldPath, Preflight,
    flink::Version,
    report::Report,
    values::{ArtifactUri, Invalid, Sha256, names},
    view::JobView,
    wording::quoted,
};

pub fn check(job: &JobView<'_>, report: &mut Report) {
    let (spec, root) = (job.spec, &FieldPath::of("spec"));
    check_choice_of_program(job, report);
    for (text, path) in job.artifacts() {
        check_uri(job, text, Field(&path, ""), report);
    }
    if let Some(script) = &job.script {
        sql::check(job, script, report);
    }
    if let Some(program) = &spec.python {
        python::check(program, report);
    }
    check_unused_fields(job, report);
    check_mode(job, report);
    Field(root, "jarSha256").parse(spec.jar_sha256.as_deref(), Sha256::parse, report);
    Field(root, "artifactSecretName").object_name(spec.artifact_secret_name.as_deref(), report);
    Field(root, "entryClass").parse(spec.entry_class.as_deref(), class_name, report);
    for (index, argument) in spec
        .args
        .iter()
        .enumerate()
        .filter(|(_, arg)| arg.text().is_none())
    {
        Field(&root.field("args").index(index), "").scalar(Some(argument), report);
    }
}

fn check_choice_of_program(job: &JobView<'_>, report: &mut Report) {
    let fields = [
        ("spec.jarUri", job.spec.jar_uri.is_some()),
        ("spec.sql", job.spec.sql.is_some()),
        ("spec.python", job.spec.python.is_some()),
    ];
    let mut given = (fields.into_iter()).filter_map(|(field, is_given)| is_given.then_some(field));
    let Some(first) = given.next() else {
        return missing(FieldPath::of("spec.jarUri"), report);
    };
    for other in given {
        let message = format!("it is given beside {first}, and a job runs one program");
        report
            .error(Code::ProgramConflict, FieldPath::of(other), message)
            .help("keep one of jarUri, sql and python");
    }
}

fn missing(path: FieldPath, report: &mut Report) {
    report
        .error(Code::ProgramMissing, path, "the job has no program to run")
        .help("set jarUri, such as https://artifacts.example.com/job.jar, or sql, or python");
}

fn check_uri(job: &JobView<'_>, text: &str, field: Field<'_>, report: &mut Report) {
    if text.trim().is_empty() {
        return missing(field.path(), report);
    }
    let Some(uri) = field.accept(Code::JarUriInvalid, text, job.uri(text), report) else {
        return;
    };
    // Any JobManager runs a Python file from its own disk, but only a job's own one offers a jar there.
    let is_within_reach = job.spec.cluster.is_some() || job.spec.python.is_some();
    let url = uri.url();
    let is_in_store = matches!(url.scheme(), "s3" | "gs" | "abfss");
    let (problem, help) = match uri.is_local() {
        _ if is_in_store && (url.port().is_some() || url.query().or(url.fragment()).is_some()) => (
            "has a port, a query or a fragment, which a store's URI cannot",
            "name the server in the Secret of artifactSecretName; in a name, write ? as %3F and # as %23",
        ),
        true if !is_within_reach => (
            "is a path in an image, and a job on a shared cluster has no image",
            "serve the jar over https, or give the job a cluster of its own with spec.cluster",
        ),
        false if job.spec.python.is_none() && takes_no_jar_at_boot(job) => (
            "is not in the image, and Flink before 1.19 runs no other jar as an application",
            "put the jar in the image's usrlib, or use executionMode Session",
        ),
        _ => return,
    };
    let message = format!("{} {problem}", quoted(text));
    report
        .error(Code::JarUriInvalid, field.path(), message)
        .help(help);
}

fn takes_no_jar_at_boot(job: &JobView<'_>) -> bool {
    let is_old = |version: Version| (version.major, version.minor) < (1, 19);
    job.spec.is_application() && job.version().is_some_and(is_old)
}

fn check_unused_fields(job: &JobView<'_>, report: &mut Report) {
    let spec = job.spec;
    let (program, has_file) = match (&spec.jar_uri, &spec.sql, &spec.python) {
        (None, Some(_), None) => ("a SQL script", false),
        (None, None, Some(python)) => match python.uri.as_deref().map(ArtifactUri::parse) {
            // Only an application's pod can check a file on its own disk.
            Some(Ok(uri)) if uri.is_local() && !spec.is_application() => {
                ("a local:// Python file on a session cluster", false)
            }
            uri => ("this Python program", uri.is_some()),
        },
        _ => return,
    };
    for (field, is_unused) in [
        ("spec.entryClass", spec.entry_class.is_some()),
        ("spec.args", spec.sql.is_some() && !spec.args.is_empty()),
        ("spec.jarSha256", spec.jar_sha256.is_some() && !has_file),
    ] {
        if is_unused {
            let message = format!("it has no meaning for {program}");
            report
                .error(Code::ProgramConflict, FieldPath::of(field), message)
                .help("remove it");
        }
    }
}

fn check_mode(job: &JobView<'_>, report: &mut Report) {
    let (spec, root) = (job.spec, &FieldPath::of("spec"));
    let (field, mode) = (Field(root, "executionMode"), spec.execution_mode.as_deref());
    field.choice(mode, ExecutionMode::NAMES, report);
    if !spec.is_application() {
        return;
    }
    if spec.sql.is_some() && takes_no_jar_at_boot(job) {
        field
            .invalid("SQL runs as an application only from Flink 1.19", report)
            .help("use Session");
    }
    if spec.jar_uri.is_some() && spec.entry_class.is_none() && takes_no_jar_at_boot(job) {
        let message =
            "Flink before 1.19 does not find an application's class by its jar's manifest";
        report
            .error(Code::ProgramMissing, root.field("entryClass"), message)
            .help("set it to the jar's main class, such as com.example.OrdersJob");
    }
    if spec.cluster.is_none() && spec.cluster_name.is_some() {
        let message = "an application starts with its JobManager, so it cannot share one";
        report
            .error(Code::ClusterInvalid, root.field("clusterName"), message)
            .help("give the job a cluster of its own with spec.cluster");
    }
    let preflight = spec.rollout.as_ref().and_then(|own| own.preflight.as_ref());
    if preflight.is_some_and(|check| check == Preflight::Plan.as_str()) {
        Field(root, "rollout.preflight")
            .invalid("Flink has no plan call in application mode", report)
            .help("remove it; a program that fails at its start is rolled back");
    }
}

fn class_name(text: &str) -> Result<(), Invalid> {
    if names::is_class_name(text) && !text.ends_with(".class") && !text.ends_with(".java") {
        return Ok(());
    }
    let bare = text
        .trim()
        .trim_end_matches(".class")
        .trim_end_matches(".java")
        .replace('/', ".");
    let help = match names::is_class_name(&bare) {
        true => format!("did you mean {}?", crate::wording::plain(&bare)),
        false => "write it with its package, such as com.example.OrdersJob".to_owned(),
    };
    Err(Invalid::new("is not the name of a Java class", help))
}
