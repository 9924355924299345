//! An object whose spec and status are still text, so that neither can make the other unreadable.

use std::borrow::Cow;
use std::marker::PhantomData;

use kube::Resource;
use kube::core::ObjectMeta;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

#[derive(Clone, Debug, Deserialize)]
#[serde(bound = "")]
pub(crate) struct Raw<K> {
    #[serde(deserialize_with = "lean_metadata")]
    pub metadata: ObjectMeta,
    spec: Option<Box<RawValue>>,
    status: Option<Box<RawValue>>,
    #[serde(skip)]
    kind: PhantomData<fn() -> K>,
}

impl<K> Raw<K> {
    pub fn spec<T: DeserializeOwned + Default>(&self) -> Result<T, String> {
        parse("spec", self.spec.as_deref())
    }

    pub fn status<T: DeserializeOwned + Default>(&self) -> Result<T, String> {
        parse("status", self.status.as_deref())
    }

    pub fn status_text(&self) -> &str {
        self.status.as_deref().map_or("", RawValue::get)
    }
}

fn parse<T: DeserializeOwned + Default>(part: &str, text: Option<&RawValue>) -> Result<T, String> {
    text.map_or_else(|| Ok(T::default()), |text| serde_json::from_str(text.get()))
        .map_err(|error| format!("The {part} cannot be read: {error}"))
}

fn lean_metadata<'de, D: Deserializer<'de>>(deserializer: D) -> Result<ObjectMeta, D::Error> {
    weir_service::LeanMetadata::deserialize(deserializer).map(ObjectMeta::from)
}

impl<K: Resource<DynamicType = ()>> Resource for Raw<K> {
    type DynamicType = ();
    type Scope = K::Scope;

    fn kind((): &()) -> Cow<'_, str> {
        K::kind(&())
    }

    fn group((): &()) -> Cow<'_, str> {
        K::group(&())
    }

    fn version((): &()) -> Cow<'_, str> {
        K::version(&())
    }

    fn plural((): &()) -> Cow<'_, str> {
        K::plural(&())
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}

#[cfg(test)]
mod tests {
    use kube::core::WatchEvent;
    use weir_spec::{FlinkJob, FlinkJobSpec, FlinkJobStatus};

    use super::*;

    #[test]
    fn a_spec_nested_past_the_parsers_limit_leaves_the_status_readable() {
        let deep = format!("{}1{}", r#"{"a":"#.repeat(500), "}".repeat(500));
        let event = format!(
            r#"{{"type":"ADDED","object":{{"metadata":{{"name":"a","managedFields":[{{"fieldsV1":{deep}}}]}},
                "spec":{{"flinkConfiguration":{deep}}},"status":{{"jobId":"7"}}}}}}"#
        );
        let WatchEvent::<Raw<FlinkJob>>::Added(job) = serde_json::from_str(&event).unwrap() else {
            panic!("not an addition")
        };
        assert!(
            job.spec::<FlinkJobSpec>()
                .unwrap_err()
                .contains("recursion limit")
        );
        assert_eq!(
            job.status::<FlinkJobStatus>().unwrap().job_id.as_deref(),
            Some("7")
        );
    }
}
