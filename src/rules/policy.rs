//! A FlinkPolicy itself. A mistake in one would lock its namespaces out, or leave them open.

use std::collections::HashSet;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;

use super::{
    credentials,
    field::{Field, MOST},
    job_fields, option_keys, option_scope, option_values, parallelism, size,
};
use crate::{
    Code, FieldPath, FlinkPolicySpec, PolicyAction, PolicyDefaults, PolicyLimits, PolicyRule,
    policy::{Expression, KINDS, MOST_RULES, matches_key},
    report::Report,
    values::{self, Image, Invalid, StateUri},
    view::Options,
    wording::{one_line, quoted},
};

pub fn check(spec: &FlinkPolicySpec, report: &mut Report) {
    let root = FieldPath::of("spec");
    Field(&root, "action").choice(spec.action.as_deref(), PolicyAction::NAMES, report);
    if let Some(selector) = &spec.namespace_selector {
        check_selector(selector, &root.field("namespaceSelector"), report);
    }
    let limits = spec.limits.clone().unwrap_or_default();
    check_limits(&limits, &root.field("limits"), report);
    if let Some(defaults) = &spec.defaults {
        check_defaults(defaults, &limits, &root.field("defaults"), report);
    }
    check_rules(&spec.rules, &root.field("rules"), report);
}

fn check_selector(selector: &LabelSelector, path: &FieldPath, report: &mut Report) {
    for key in selector
        .match_labels
        .iter()
        .flat_map(|labels| labels.keys())
    {
        Field(&path.field("matchLabels").key(key), "").label_key(key, report);
    }
    for (index, requirement) in selector.match_expressions.iter().flatten().enumerate() {
        let (path, operator) = (
            path.field("matchExpressions").index(index),
            requirement.operator.as_str(),
        );
        Field(&path, "key").label_key(&requirement.key, report);
        Field(&path, "operator").choice(
            Some(operator),
            &["In", "NotIn", "Exists", "DoesNotExist"],
            report,
        );
        let help = match (
            operator,
            requirement
                .values
                .as_ref()
                .is_some_and(|values| !values.is_empty()),
        ) {
            ("In" | "NotIn", false) => "list at least one",
            ("Exists" | "DoesNotExist", true) => "remove them",
            _ => continue,
        };
        Field(&path, "values")
            .invalid(
                format!("the values do not suit the operator {operator}"),
                report,
            )
            .help(help);
    }
}

fn check_limits(limits: &PolicyLimits, path: &FieldPath, report: &mut Report) {
    Field(path, "maxParallelism").count(limits.max_parallelism, 1..=MOST, report);
    Field(path, "maxNamespaceParallelism").count(
        limits.max_namespace_parallelism,
        0..=MOST,
        report,
    );
    Field(path, "maxTaskManagers").count(limits.max_task_managers, 0..=MOST, report);
    Field(path, "maxMemory").parse_scalar(limits.max_memory.as_ref(), values::memory, report);

    let mut each = |field, items: Option<&Vec<String>>, check: fn(Field<'_>, &str, &mut Report)| {
        for (index, item) in items.into_iter().flatten().enumerate() {
            check(Field(&path.field(field).index(index), ""), item, report);
        }
    };
    each(
        "allowedJarUris",
        limits.allowed_jar_uris.as_ref(),
        |field, text, report| {
            field.parse(
                Some(text),
                |text| without_wildcard(text).and_then(values::artifact_prefix),
                report,
            );
        },
    );
    each(
        "allowedClusterUrls",
        limits.allowed_cluster_urls.as_ref(),
        |field, text, report| {
            field.parse(
                Some(text),
                |text| without_wildcard(text).and_then(values::cluster_url),
                report,
            );
        },
    );
    each(
        "allowedImages",
        limits.allowed_images.as_ref(),
        |field, text, report| {
            let invalid = Invalid::new(
                "is not a registry, a repository or an image",
                "write it like registry.example.com/flink/",
            );
            field.parse(
                Some(text),
                |text| {
                    without_wildcard(text)
                        .and_then(|text| Image::is_prefix(text).then_some(()).ok_or(invalid))
                },
                report,
            );
        },
    );
    each(
        "allowedUpgradeModes",
        limits.allowed_upgrade_modes.as_ref(),
        |field, text, report| {
            job_fields::check_upgrade_mode(field, Some(text), report);
        },
    );
    each(
        "requiredLabels",
        Some(&limits.required_labels),
        |field, text, report| field.label_key(text, report),
    );
    each(
        "forbiddenConfigKeys",
        Some(&limits.forbidden_config_keys),
        |field, text, report| {
            let is_plain = !text.is_empty()
                && !text.contains(|c: char| c.is_whitespace() || "\\^[]()|?+".contains(c));
            let invalid = Invalid::new(
                "is not a key or a pattern of keys",
                "write it like env.java.*, where * is the only wildcard",
            );
            field.parse(
                Some(text),
                |_| is_plain.then_some(()).ok_or(invalid),
                report,
            );
        },
    );
}

fn without_wildcard(text: &str) -> Result<&str, Invalid> {
    match text.contains('*') {
        true => Err(Invalid::new(
            "has a wildcard, which would match only itself",
            "give the prefix alone",
        )),
        false => Ok(text),
    }
}

fn check_defaults(
    defaults: &PolicyDefaults,
    limits: &PolicyLimits,
    path: &FieldPath,
    report: &mut Report,
) {
    let mut breaks = Vec::new();
    if let Some(parallelism) = defaults.parallelism {
        parallelism::check_bounds(parallelism, || path.field("parallelism"), report);
        let is_over = limits
            .max_parallelism
            .is_some_and(|most| parallelism > most);
        breaks.extend(is_over.then(|| (path.field("parallelism"), "maxParallelism")));
    }
    job_fields::check_upgrade_mode(
        Field(path, "upgradeMode"),
        defaults.upgrade_mode.as_deref(),
        report,
    );
    if let Some((mode, allowed)) = defaults
        .upgrade_mode
        .as_ref()
        .zip(limits.allowed_upgrade_modes.as_ref())
    {
        breaks.extend(
            (!allowed.contains(mode)).then(|| (path.field("upgradeMode"), "allowedUpgradeModes")),
        );
    }
    Field(path, "stateDir").parse(defaults.state_dir.as_deref(), StateUri::parse, report);

    size::check_depth(
        defaults.flink_configuration.as_ref(),
        path,
        "flinkConfiguration",
        report,
    );
    let options = Options::new(defaults.flink_configuration.as_ref(), &[], path);
    option_keys::check(&options, None, report);
    option_values::check(&options, None, report);
    option_scope::check_job_options(&options, None, None, report);
    credentials::check_options(options.iter(), report);
    let forbidden = options.iter().filter(|entry| {
        limits
            .forbidden_config_keys
            .iter()
            .any(|pattern| matches_key(pattern, entry))
    });
    breaks.extend(forbidden.map(|entry| (entry.path(), "forbiddenConfigKeys")));
    for (path, limit) in breaks {
        report
            .error(
                Code::ValueInvalid,
                path,
                format!("every job that gets this default would break the policy's own {limit}"),
            )
            .help("change the default or the limit");
    }
}

fn check_rules(rules: &[PolicyRule], list: &FieldPath, report: &mut Report) {
    if rules.len() > MOST_RULES {
        let message = format!(
            "a policy may have {MOST_RULES} rules, and this has {}",
            rules.len()
        );
        report
            .error(Code::InputTooLarge, list.clone(), message)
            .help("split it");
        return;
    }
    let mut names = HashSet::new();
    for (index, rule) in rules.iter().enumerate() {
        let path = list.index(index);
        let name = rule.name.as_deref().filter(|name| !name.is_empty());
        let name = Field(&path, "name").required(
            name,
            "give the rule a name for its violations to show",
            report,
        );
        if let Some(name) = name.filter(|name| !names.insert(*name)) {
            Field(&path, "name")
                .invalid(
                    format!("{} is the name of an earlier rule", quoted(name)),
                    report,
                )
                .help("choose another");
        }
        let kind = Field(&path, "kind").required(
            rule.kind.as_deref(),
            "name the kind that it judges, such as FlinkJob",
            report,
        );
        Field(&path, "kind").choice(kind, KINDS, report);
        let help = "write a CEL expression that is true for an acceptable object";
        let source = Field(&path, "expression").required(rule.expression.as_deref(), help, report);
        if let Some(Err(invalid)) =
            source.map(|source| Expression::compile(source, kind.unwrap_or_default()))
        {
            Field(&path, "expression")
                .invalid(
                    one_line(
                        format!("the expression {}", invalid.problem)
                            .chars()
                            .take(400),
                    ),
                    report,
                )
                .topic(source.unwrap_or_default())
                .help(invalid.help);
        }
    }
}
