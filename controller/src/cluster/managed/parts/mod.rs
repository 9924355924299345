//! The Kubernetes objects of managed clusters, as a watch on those with Weir's label shows them.

mod write;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::pin::pin;
use std::sync::Arc;

use futures::StreamExt;
use k8s_openapi::api::{apps, core, networking, rbac};
use kube::api::{ApiResource, DynamicObject};
use kube::core::ObjectMeta;
use kube::{Api, ResourceExt};
use kube_runtime::WatchStreamExt;
use kube_runtime::watcher::{Config, Event, watcher};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::watch;
use weir_planner::Time;

use crate::context::Context;
use crate::kubernetes::Key;
use crate::work::Topic;

/// On every object of a managed cluster: the cluster's name.
pub(crate) const CLUSTER_LABEL: &str = "weir.dev/cluster";

/// On those that the controller makes itself: the cluster's uid. Kubernetes may strip an owner reference.
pub(super) const OWNER_LABEL: &str = "weir.dev/cluster-uid";

pub(super) const DELETION_COST: &str = "controller.kubernetes.io/pod-deletion-cost";

macro_rules! kinds {
    ($($name:ident in $module:path,)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(super) enum Kind {
            $($name,)+
        }

        impl Kind {
            const ALL: &[Self] = &[$(Self::$name),+];

            pub fn resource(self) -> ApiResource {
                match self {
                    $(Self::$name => {
                        use $module as module;
                        ApiResource::erase::<module::$name>(&())
                    })+
                }
            }
        }
    };
}

kinds! {
    ConfigMap in core::v1,
    Deployment in apps::v1,
    Ingress in networking::v1,
    NetworkPolicy in networking::v1,
    Pod in core::v1,
    Role in rbac::v1,
    RoleBinding in rbac::v1,
    Service in core::v1,
    ServiceAccount in core::v1,
}

pub(super) struct Part {
    pub kind: Kind,
    pub key: Key,
    meta: ObjectMeta,
    /// Of a Deployment.
    pub replicas: Option<u32>,
    /// Of a pod.
    pub service_account: Option<String>,
    pub is_costly: bool,
    pub status: Value,
}

impl Part {
    pub fn new(kind: Kind, mut object: DynamicObject) -> Self {
        let is_costly = object
            .annotations()
            .get(DELETION_COST)
            .is_some_and(|cost| cost == "1");
        (object.metadata.managed_fields, object.metadata.annotations) = (None, None);
        Self {
            kind,
            key: Key::of(&object.metadata),
            replicas: object.data["spec"]["replicas"]
                .as_u64()
                .and_then(|count| count.try_into().ok()),
            service_account: object.data["spec"]["serviceAccountName"]
                .as_str()
                .map(str::to_owned),
            is_costly,
            status: object
                .data
                .get_mut("status")
                .map(Value::take)
                .unwrap_or_default(),
            meta: object.metadata,
        }
    }

    pub fn label(&self, name: &str) -> Option<&str> {
        self.meta.labels.as_ref()?.get(name).map(String::as_str)
    }

    pub fn is_owned_by(&self, uid: &str) -> bool {
        self.label(OWNER_LABEL) == Some(uid)
    }

    pub fn uid(&self) -> Option<&str> {
        self.meta.uid.as_deref()
    }

    pub fn created_at(&self) -> Option<Time> {
        Some(self.meta.creation_timestamp.as_ref()?.0.into())
    }

    pub fn deleted_at(&self) -> Option<Time> {
        Some(self.meta.deletion_timestamp.as_ref()?.0.into())
    }

    pub fn is_ending(&self) -> bool {
        self.meta.deletion_timestamp.is_some()
    }

    fn cluster(&self) -> Key {
        Key::new(
            &self.key.namespace,
            self.label(CLUSTER_LABEL).unwrap_or_default(),
        )
    }

    /// Changes when someone edits the object, and where possible not when its status does.
    fn edition(&self) -> String {
        let meta = &self.meta;
        let version = meta
            .generation
            .map(|generation| generation.to_string())
            .or(meta.resource_version.clone());
        format!(
            "{:?} {version:?} {:?} {:?}",
            meta.uid, meta.labels, meta.owner_references
        )
    }
}

type Address = (Kind, Key);

#[derive(Default)]
pub(crate) struct Parts {
    /// By cluster.
    seen: Mutex<HashMap<Key, BTreeMap<Address, Arc<Part>>>>,
    /// The digest of the manifest that was last applied, and the edition that it gave.
    applied: Mutex<HashMap<Address, ([u8; 16], String)>>,
    /// The pods that a call waits for, and their ConfigMaps.
    pub(super) awaited: Mutex<BTreeSet<Key>>,
    unlisted: watch::Sender<BTreeSet<(Kind, Option<String>)>>,
}

impl Parts {
    pub fn watch(context: &Arc<Context>) {
        let mut scopes: BTreeSet<_> = context.args.namespaces.iter().cloned().map(Some).collect();
        scopes.extend(scopes.is_empty().then_some(None));
        for (kind, scope) in Kind::ALL
            .iter()
            .flat_map(|kind| scopes.iter().map(|scope| (*kind, scope.clone())))
        {
            context
                .parts
                .unlisted
                .send_modify(|unlisted| unlisted.extend([(kind, scope.clone())]));
            tokio::spawn(Self::follow(Arc::clone(context), kind, scope));
        }
    }

    pub async fn loaded(&self) {
        // Cannot fail: `self` holds the sender.
        let _ = self.unlisted.subscribe().wait_for(BTreeSet::is_empty).await;
    }

    pub(super) fn of(&self, cluster: &Key) -> Vec<Arc<Part>> {
        self.seen
            .lock()
            .get(cluster)
            .into_iter()
            .flat_map(BTreeMap::values)
            .cloned()
            .collect()
    }

    pub(super) fn is_awaited(&self, part: &Key) -> bool {
        self.awaited.lock().contains(part)
    }

    fn set(context: &Context, part: Arc<Part>, exists: bool) {
        let (cluster, address) = (part.cluster(), (part.kind, part.key.clone()));
        let mut seen = context.parts.seen.lock();
        let parts = seen.entry(cluster.clone()).or_default();
        if exists {
            parts.insert(address, part);
        } else {
            parts.remove(&address);
            context.parts.applied.lock().remove(&address);
            if parts.is_empty() {
                seen.remove(&cluster);
            }
        }
        drop(seen);
        context.announce(&Topic::Parts(&cluster.namespace, &cluster.name));
    }

    async fn follow(context: Arc<Context>, kind: Kind, scope: Option<String>) {
        let (client, resource) = (context.client.clone(), kind.resource());
        let api: Api<DynamicObject> = match &scope {
            Some(namespace) => Api::namespaced_with(client, namespace, &resource),
            None => Api::all_with(client, &resource),
        };
        let mut unlisted = BTreeMap::new();
        let mut events =
            pin!(watcher(api, Config::default().labels(CLUSTER_LABEL)).default_backoff());
        while let Some(event) = events.next().await {
            match event {
                Ok(Event::Init) => {
                    let seen = context.parts.seen.lock();
                    let is_watched = |part: &&Arc<Part>| {
                        part.kind == kind
                            && scope
                                .as_ref()
                                .is_none_or(|scope| *scope == part.key.namespace)
                    };
                    let watched = seen.values().flat_map(BTreeMap::values).filter(is_watched);
                    unlisted = watched
                        .map(|part| (part.key.clone(), Arc::clone(part)))
                        .collect();
                }
                Ok(Event::InitApply(object) | Event::Apply(object)) => {
                    let part = Part::new(kind, object);
                    unlisted.remove(&part.key);
                    Self::set(&context, Arc::new(part), true);
                }
                Ok(Event::InitDone) => {
                    std::mem::take(&mut unlisted)
                        .into_values()
                        .for_each(|part| Self::set(&context, part, false));
                    context
                        .parts
                        .unlisted
                        .send_modify(|unlisted| _ = unlisted.remove(&(kind, scope.clone())));
                }
                Ok(Event::Delete(object)) => {
                    Self::set(&context, Arc::new(Part::new(kind, object)), false)
                }
                Err(error) => tracing::warn!(?kind, %error, "a watch failed; trying again"),
            }
        }
    }
}
