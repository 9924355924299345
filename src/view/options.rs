//! The Flink options of a job or a cluster.

use crate::{
    ConfigurationSource, FieldPath, Object,
    flink::{Settings, canonical_key},
};

/// A `flinkConfiguration` and the `flinkConfigurationFrom` beside it.
pub(crate) struct Options {
    pub settings: Settings,
    /// The keys whose values are in Secrets, as written, each with its place.
    pub from_secrets: Vec<(String, FieldPath)>,
    /// The place of the `flinkConfiguration`.
    pub path: FieldPath,
    /// On a job's own cluster: these options with the job's cluster-level ones, and where those are.
    inherited: Option<Box<(Settings, Settings, FieldPath)>>,
}

impl Options {
    pub fn new(
        written: Option<&Object>,
        sources: &[ConfigurationSource],
        parent: &FieldPath,
    ) -> Self {
        let place = |index| {
            parent
                .field("flinkConfigurationFrom")
                .index(index)
                .field("key")
        };
        let keys = sources.iter().enumerate();
        Self {
            settings: Settings::of(written),
            from_secrets: keys
                .filter_map(|(i, source)| Some((source.key.clone()?, place(i))))
                .collect(),
            path: parent.field("flinkConfiguration"),
            inherited: None,
        }
    }

    /// A job's own cluster also gets those of the job's options that only a cluster reads.
    pub fn inherit(&mut self, job: &Self) {
        let of_job = job.settings.cluster_level(crate::Renderer::NEWEST);
        if !of_job.entries().is_empty() {
            self.inherited = Some(Box::new((
                self.settings.overridden_by(&of_job),
                of_job,
                job.path.clone(),
            )));
        }
    }

    /// The written options, with any that are inherited.
    pub fn merged(&self) -> &Settings {
        self.inherited
            .as_deref()
            .map_or(&self.settings, |(merged, ..)| merged)
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.merged().get(name)
    }

    /// The value of the option with this current name, and where it is written.
    pub fn locate(&self, name: &str) -> Option<(&str, FieldPath)> {
        let inherited = self
            .inherited
            .as_deref()
            .map(|(_, of_job, path)| (of_job, path));
        let mut blocks = inherited.into_iter().chain([(&self.settings, &self.path)]);
        blocks.find_map(|(settings, block)| {
            settings
                .find(name)
                .map(|setting| (setting.value.as_str(), setting.path(block)))
        })
    }

    /// Whether the option with this current name is set, be it from a Secret.
    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some() || self.locate_secret(name).is_some()
    }

    /// Where the option with this current name is taken from a Secret.
    pub fn locate_secret(&self, name: &str) -> Option<&FieldPath> {
        let mut sources = self.from_secrets.iter();
        sources
            .find(|(key, _)| canonical_key(key) == name)
            .map(|(_, path)| path)
    }

    /// Every option of both blocks.
    pub fn iter(&self) -> impl Iterator<Item = Entry<'_>> {
        let written = self.settings.entries().iter().map(|setting| Entry {
            key: &setting.key,
            name: setting.name(),
            value: Some(&setting.value),
            place: Place::Written(setting, &self.path),
        });
        written.chain(self.from_secrets.iter().map(|(key, path)| Entry {
            key,
            name: canonical_key(key),
            value: None,
            place: Place::At(path),
        }))
    }
}

/// An option, wherever it comes from.
#[derive(Clone, Copy)]
pub(crate) struct Entry<'a> {
    /// As written.
    pub key: &'a str,
    /// The current name.
    pub name: &'a str,
    /// `None` if it is in a Secret.
    pub value: Option<&'a str>,
    place: Place<'a>,
}

#[derive(Clone, Copy)]
enum Place<'a> {
    Written(&'a crate::flink::Setting, &'a FieldPath),
    At(&'a FieldPath),
}

impl<'a> Entry<'a> {
    pub fn at(key: &'a str, value: &'a str, path: &'a FieldPath) -> Self {
        Self {
            key,
            name: canonical_key(key),
            value: Some(value),
            place: Place::At(path),
        }
    }

    pub fn path(&self) -> FieldPath {
        match self.place {
            Place::Written(setting, block) => setting.path(block),
            Place::At(path) => path.clone(),
        }
    }
}
