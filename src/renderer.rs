//! The version of the code that turns a spec into Flink's options and a cluster's objects.
//!
//! If a release of Weir rendered anything else for the same spec, running pods would be replaced with no
//! savepoint, and a job could come back on another state backend. So what a version renders never
//! changes. A job's ledger and a cluster's Deployments name theirs, and keep it until they restart for an edit.

/// An object that names no version has the first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Renderer {
    #[default]
    V1 = 1,
    /// It enables the plugins of file systems, hands a job's own cluster every option that only a cluster
    /// reads, and gives a job's options under their other names too.
    V2 = 2,
}

impl Renderer {
    pub const NEWEST: Self = Self::V2;

    /// None for that of a later release.
    pub fn from_version(version: i64) -> Option<Self> {
        [Self::V1, Self::V2]
            .into_iter()
            .find(|it| it.version() == version)
    }

    pub fn version(self) -> i64 {
        self as i64
    }
}
