//! What a check found, as data. The webhook, status and the CLI only render it.

use std::fmt;

use crate::FieldPath;

/// One problem of one field.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// The kind of mistake.
    pub code: Code,
    /// Whether it stops the write.
    pub severity: Severity,
    /// The field, which may be one that is missing.
    pub path: FieldPath,
    /// What is wrong and what follows from it: one line, without the path, never with a secret.
    pub message: String,
    /// How to mend it, in one line.
    pub help: String,
}

impl Finding {
    /// Whether the severity is [`Severity::Error`].
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

/// Prints `path: message; help`.
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}; {}", self.path, self.message, self.help)
    }
}

/// Whether a finding stops a write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    /// The write is denied.
    Error,
    /// The write goes through.
    Warning,
}

impl Severity {
    /// `error` or `warning`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
        }
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

macro_rules! codes {
    ($($variant:ident $name:literal $summary:literal,)+) => {
        /// A kind of mistake. The names are stable.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Code {
            $(#[doc = $summary] $variant,)+
        }

        impl Code {
            /// Every code.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// The name, such as `parallelism-invalid`.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)+
                }
            }

            /// One sentence on what the code stands for.
            pub fn summary(self) -> &'static str {
                match self {
                    $(Self::$variant => $summary,)+
                }
            }
        }
    };
}

codes! {
    ParallelismInvalid "parallelism-invalid" "The parallelism is outside what Flink can run.",
    ProgramMissing "program-missing" "The job names no program.",
    ProgramConflict "program-conflict" "The job names more than one program.",
    SqlInvalid "sql-invalid" "The SQL script cannot be split into statements that start one job.",
    JarUriInvalid "jar-uri-invalid" "The jar cannot be fetched from this URI.",
    ClusterInvalid "cluster-invalid" "The cluster is missing, ambiguous or has a bad URL.",
    ValueInvalid "value-invalid" "A field has a value that it cannot take.",
    NameInvalid "name-invalid" "No legal Service name or label can be made from the name.",
    FieldUnknown "field-unknown" "The resource has no such field.",
    YamlInvalid "yaml-invalid" "The file is not YAML or JSON that kubectl can read.",
    InputTooLarge "input-too-large" "The input is past a limit of size, depth or alias expansion.",
    KeyDuplicate "key-duplicate" "A key or an object is given twice, and the earlier value is dropped.",
    ConfigUnknownKey "config-unknown-key" "This Flink version does not know the option.",
    ConfigRemovedKey "config-removed-key" "Only an older Flink version reads the option.",
    ConfigBadValue "config-bad-value" "Flink refuses the option's value.",
    ConfigConflict "config-conflict" "One setting is given twice, with different values.",
    ConfigReservedKey "config-reserved-key" "The controller owns the option.",
    ConfigIneffective "config-ineffective" "An option does nothing where it is set.",
    MemoryTooSmall "memory-too-small" "Flink cannot start in this much memory.",
    MemoryTight "memory-tight" "Flink starts in this much memory, but barely.",
    SlotsInsufficient "slots-insufficient" "The cluster has fewer slots than the job needs.",
    StateDirMissing "state-dir-missing" "There is no directory to keep state in.",
    StateDirLocal "state-dir-local" "State is kept on a disk that it does not outlive.",
    StateDiscarded "state-discarded" "State may be dropped without notice.",
    StateIncompatible "state-incompatible" "The changed job may not be able to read its state.",
    CheckpointsUnusable "checkpoints-unusable" "The settings leave nothing to restore from.",
    HaMissing "ha-missing" "The cluster lacks the high availability that it needs.",
    PlaintextCredential "plaintext-credential" "A credential is written in the resource.",
    ImageMismatch "image-mismatch" "The image's tag moves, or names another Flink version.",
    FlinkVersion "flink-version" "The Flink version is unreadable or not supported.",
    PodTemplateInvalid "pod-template-invalid" "The pod template does not give a working pod.",
    ReferenceMissing "reference-missing" "An object that this one names does not exist yet.",
    PolicyViolation "policy-violation" "A FlinkPolicy does not allow this.",
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
