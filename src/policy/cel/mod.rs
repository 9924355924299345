//! A policy's rules in CEL.

mod compile;
mod evaluate;

use serde_json::{Value, json};

pub(crate) use compile::Expression;
use evaluate::Scope;

use super::{Occasion, Policy};
use crate::{
    FieldPath, PolicyRule, Segment, Subject, defaults,
    report::{Problem, Report},
    wording,
};

/// The kinds that a rule may judge. A rule on policies could keep itself from being mended.
pub(crate) const KINDS: &[&str] = &["FlinkJob", "FlinkCluster", "FlinkSavepoint"];
pub(crate) const MOST_RULES: usize = 64;

#[derive(Debug)]
pub(super) struct Rule {
    name: String,
    /// None if it names no kind that exists; it then judges them all.
    kind: Option<&'static str>,
    message: Option<String>,
    expression: Option<Expression>,
}

impl Rule {
    pub fn compile(rule: &PolicyRule) -> Self {
        let kind = KINDS
            .iter()
            .copied()
            .find(|kind| rule.kind.as_deref() == Some(kind));
        Self {
            name: rule.name.clone().unwrap_or_else(|| "rules".to_owned()),
            expression: rule
                .expression
                .as_deref()
                .and_then(|source| Expression::compile(source, kind?).ok()),
            message: rule
                .message
                .as_deref()
                .map(|message| wording::one_line(message.trim().chars().take(500))),
            kind,
        }
    }

    fn applies(&self, kind: &str, occasion: Occasion<'_>) -> bool {
        let (is_write, has_request) = match occasion {
            Occasion::Standing => (false, false),
            Occasion::Write { request, .. } => (true, request.is_some()),
        };
        let has_inputs = |expression: &Expression| {
            (is_write || !expression.reads_old_object) && (has_request || !expression.reads_request)
        };
        self.kind.is_none_or(|own| own == kind) && self.expression.as_ref().is_none_or(has_inputs)
    }
}

pub(super) fn check(
    policies: &[&Policy],
    subject: Subject<'_>,
    occasion: Occasion<'_>,
    report: &mut Report,
) {
    check_as(
        policies,
        subject.kind(),
        &|subject| Some(object(subject)),
        subject,
        occasion,
        report,
    );
    // A job's own cluster is a FlinkCluster in all but its place, and must not escape their rules.
    if let Subject::Job(job) = subject
        && job.spec.cluster.is_some()
    {
        check_as(
            policies,
            "FlinkCluster",
            &own_cluster,
            subject,
            occasion,
            report,
        );
    }
}

fn check_as(
    policies: &[&Policy],
    kind: &str,
    present: &dyn Fn(Subject<'_>) -> Option<Value>,
    subject: Subject<'_>,
    occasion: Occasion<'_>,
    report: &mut Report,
) {
    let is_nested = kind != subject.kind();
    let mut scope = None;
    for policy in policies {
        for rule in policy
            .rules
            .iter()
            .filter(|rule| rule.applies(kind, occasion))
        {
            let scope = scope.get_or_insert_with(|| {
                let (old, request) = match occasion {
                    Occasion::Write { previous, request } => (previous.and_then(present), request),
                    Occasion::Standing => (None, None),
                };
                let request = request.map(|request| {
                    json!({
                        "operation": if old.is_some() { "UPDATE" } else { "CREATE" },
                        "name": subject.metadata().name,
                        "namespace": subject.namespace(),
                        "dryRun": request.dry_run,
                        "userInfo": {"username": request.username, "groups": request.groups},
                    })
                });
                Scope::new(present(subject), old, request)
            });
            let outcome = rule.expression.as_ref().map_or_else(
                || Err("it does not compile".to_owned()),
                |expression| scope.evaluate(expression),
            );
            let (what, help) = match &outcome {
                Ok(true) => continue,
                Ok(false) => (
                    rule.message
                        .clone()
                        .unwrap_or_else(|| "the object breaks this rule".to_owned()),
                    "change the object to meet the rule",
                ),
                Err(cause) => (
                    format!("the rule cannot be evaluated, since {cause}"),
                    "set what the rule reads, or ask the policy's owner to mend it",
                ),
            };
            let field = rule
                .expression
                .as_ref()
                .and_then(|expression| expression.field.as_ref());
            let problem = policy
                .object(report, &rule.name, place(field, is_nested), &what)
                .help(help);
            // A scale is judged without the rest of its job if that is not known, and must then fail closed.
            if let (Err(_), Subject::Job(job)) = (outcome, subject) {
                problem.topic(format!("{what} {:?}", job.spec.parallelism));
            } else if let Some((expression, object)) =
                rule.expression.as_ref().zip(present(subject))
            {
                grade(problem, expression, object);
            }
        }
    }
}

/// Tells one breach from another by the first field that the rule reads. A number is worse when it grows, unless the rule sets a floor.
fn grade(problem: &mut Problem, rule: &Expression, mut object: Value) -> Option<()> {
    let mut steps = rule.field.as_ref()?.segments().iter();
    let field = steps.try_fold(&mut object, |node, step| match step {
        Segment::Field(name) => node.get_mut(&**name),
        Segment::Key(key) => node.get_mut(key),
        Segment::Index(index) => node.get_mut(index),
    })?;
    let value = std::mem::replace(field, i32::MAX.into());
    if let Some(number) = value.as_u64() {
        let is_floor = Scope::new(Some(object), None, None).evaluate(rule) == Ok(true);
        problem.excess(if is_floor { 0 } else { number });
    } else if !value.is_object() && !value.is_array() {
        problem.topic(value.to_string());
    }
    Some(())
}

fn place(field: Option<&FieldPath>, is_nested: bool) -> FieldPath {
    let spec = FieldPath::of("spec");
    let field = field.unwrap_or(&spec);
    match field
        .segments()
        .strip_prefix(spec.segments())
        .filter(|_| is_nested)
    {
        Some(rest) => FieldPath::of("spec.cluster")
            .segments()
            .iter()
            .chain(rest)
            .cloned()
            .collect(),
        None => field.clone(),
    }
}

/// Only what a file holds too, so that a rule gives the same answer before and after an apply.
fn object(subject: Subject<'_>) -> Value {
    let metadata = subject.metadata();
    let mut annotations = metadata.annotations.clone().unwrap_or_default();
    annotations.remove("kubectl.kubernetes.io/last-applied-configuration");
    json!({
        "apiVersion": "weir.dev/v1beta1",
        "kind": subject.kind(),
        "metadata": {
            "name": metadata.name.as_ref().or(metadata.generate_name.as_ref()),
            "namespace": subject.namespace(),
            "labels": metadata.labels.clone().unwrap_or_default(),
            "annotations": annotations,
        },
        "spec": match subject {
            Subject::Job(job) => json!(defaults::with_built_in(&job.spec)),
            Subject::Cluster(cluster) => json!(cluster.spec),
            Subject::Savepoint(savepoint) => json!(savepoint.spec),
            Subject::Policy(policy) => json!(policy.spec),
        },
    })
}

fn own_cluster(subject: Subject<'_>) -> Option<Value> {
    let Subject::Job(job) = subject else {
        return None;
    };
    let own = crate::resolved::with_options_of_job(job.spec.cluster.as_deref()?, &job.spec);
    let mut cluster = object(subject);
    cluster["spec"] = json!(own);
    cluster["kind"] = "FlinkCluster".into();
    Some(cluster)
}
