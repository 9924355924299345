//! A watch cache that also takes the controller's own writes, so that no pass reads behind the last.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;
use std::pin::pin;
use std::sync::Arc;

use futures::StreamExt;
use k8s_openapi::NamespaceResourceScope;
use kube::api::ListParams;
use kube::core::ObjectMeta;
use kube::{Api, Resource};
use kube_runtime::WatchStreamExt;
use kube_runtime::watcher::{Config, Event, watcher};
use parking_lot::RwLock;
use tokio::sync::watch;
use weir_service::with_deadline;

use super::Raw;
use crate::context::Context;

/// Objects in one reply to a list, which is in memory as a whole.
const PAGE: u32 = 200;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Key {
    pub namespace: String,
    pub name: String,
}

impl Key {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self {
            namespace: namespace.to_owned(),
            name: name.to_owned(),
        }
    }

    pub fn of(meta: &ObjectMeta) -> Self {
        let (namespace, name) = (meta.namespace.as_deref(), meta.name.as_deref());
        Self::new(namespace.unwrap_or_default(), name.unwrap_or_default())
    }
}

/// The form in which one kind is kept.
pub(crate) trait Stored: Send + Sync + Sized + 'static {
    type Kind: Resource<DynamicType = (), Scope = NamespaceResourceScope> + Clone + Debug + 'static;

    fn read(raw: Raw<Self::Kind>) -> Self;

    fn meta(&self) -> &ObjectMeta;

    fn store(context: &Context) -> &Store<Self>;

    /// Wakes the object and those that depend on it. Called for its old and for its new form.
    fn changed(&self, context: &Context);

    /// The name by which [`Store::group`] finds it.
    fn group(&self) -> Option<&str> {
        None
    }
}

pub(crate) struct Store<T> {
    content: RwLock<Content<T>>,
    /// The namespaces that are watched. None stands for all.
    scopes: BTreeSet<Option<String>>,
    listed: watch::Sender<BTreeSet<Option<String>>>,
}

struct Content<T> {
    objects: BTreeMap<Key, Arc<T>>,
    /// A namespace and group, and the name of a member.
    groups: BTreeSet<(Key, String)>,
}

impl<T: Stored> Content<T> {
    /// Returns the forms that went and came.
    fn set(&mut self, key: Key, new: Option<T>) -> Vec<Arc<T>> {
        let membership =
            |object: &T| Some((Key::new(&key.namespace, object.group()?), key.name.clone()));
        let (old, new) = (self.objects.remove(&key), new.map(Arc::new));
        if let Some(membership) = old.as_deref().and_then(membership) {
            self.groups.remove(&membership);
        }
        if let Some(new) = &new {
            self.groups.extend(membership(new));
            self.objects.insert(key, Arc::clone(new));
        }
        old.into_iter().chain(new).collect()
    }

    /// The watch repeats the controller's own writes, and may bring one after its successor is here.
    fn has_seen(&self, meta: &ObjectMeta) -> bool {
        let version = |meta: &ObjectMeta| meta.resource_version.as_deref()?.parse::<u128>().ok();
        let stored = self
            .objects
            .get(&Key::of(meta))
            .and_then(|stored| version(stored.meta()));
        stored
            .zip(version(meta))
            .is_some_and(|(stored, given)| given <= stored)
    }
}

impl<T: Stored> Store<T> {
    pub fn new(namespaces: &[String]) -> Self {
        let mut scopes: BTreeSet<_> = namespaces.iter().cloned().map(Some).collect();
        if scopes.is_empty() {
            scopes.insert(None);
        }
        let content = Content {
            objects: BTreeMap::new(),
            groups: BTreeSet::new(),
        };
        Self {
            content: RwLock::new(content),
            scopes,
            listed: watch::Sender::default(),
        }
    }

    pub fn watch(context: &Arc<Context>) {
        for scope in &T::store(context).scopes {
            tokio::spawn(Self::follow(Arc::clone(context), scope.clone()));
        }
    }

    pub async fn loaded(&self) {
        // Cannot fail: `self` holds the sender.
        let _ = self
            .listed
            .subscribe()
            .wait_for(|listed| *listed == self.scopes)
            .await;
    }

    pub fn get(&self, namespace: &str, name: &str) -> Option<Arc<T>> {
        self.content
            .read()
            .objects
            .get(&Key::new(namespace, name))
            .cloned()
    }

    pub fn keys(&self) -> Vec<Key> {
        self.content.read().objects.keys().cloned().collect()
    }

    pub fn all(&self) -> Vec<Arc<T>> {
        self.content.read().objects.values().cloned().collect()
    }

    pub fn in_namespace(&self, namespace: &str) -> Vec<Arc<T>> {
        let content = self.content.read();
        (content.objects.range(Key::new(namespace, "")..))
            .take_while(|(key, _)| key.namespace == namespace)
            .map(|(_, object)| Arc::clone(object))
            .collect()
    }

    pub fn group(&self, namespace: &str, group: &str) -> Vec<Arc<T>> {
        let (content, group) = (self.content.read(), Key::new(namespace, group));
        (content.groups.range((group.clone(), String::new())..))
            .take_while(|(key, _)| *key == group)
            .filter_map(|(_, name)| content.objects.get(&Key::new(namespace, name)).cloned())
            .collect()
    }

    /// Takes the reply to a write. An object that has gone meanwhile stays gone.
    pub(super) fn written(context: &Context, raw: Raw<T::Kind>) {
        Self::put(context, raw, true);
    }

    /// Takes the reply to a creation.
    pub fn created(context: &Context, raw: Raw<T::Kind>) {
        Self::put(context, raw, false);
    }

    fn put(context: &Context, raw: Raw<T::Kind>, only_if_present: bool) {
        let (store, key) = (T::store(context), Key::of(&raw.metadata));
        if store.content.read().has_seen(&raw.metadata) {
            return;
        }
        let object = T::read(raw);
        Self::edit(context, |content| {
            let has_gone = only_if_present && !content.objects.contains_key(&key);
            if has_gone || content.has_seen(object.meta()) {
                return Vec::new();
            }
            content.set(key, Some(object))
        });
    }

    fn edit(context: &Context, edit: impl FnOnce(&mut Content<T>) -> Vec<Arc<T>>) {
        let changed = edit(&mut T::store(context).content.write());
        changed.iter().for_each(|object| object.changed(context));
    }

    async fn follow(context: Arc<Context>, scope: Option<String>) {
        let api: Api<Raw<T::Kind>> = match &scope {
            Some(namespace) => Api::namespaced(context.client.clone(), namespace),
            None => Api::all(context.client.clone()),
        };
        let store = T::store(&context);
        let mut unlisted = BTreeSet::new();
        let mut events = pin!(watcher(api, Config::default().page_size(PAGE)).default_backoff());
        while let Some(event) = events.next().await {
            match event {
                Ok(Event::Init) => {
                    let in_scope =
                        |key: &Key| scope.as_ref().is_none_or(|scope| *scope == key.namespace);
                    unlisted = store.keys().into_iter().filter(in_scope).collect();
                }
                // A list is believed even if it is older: the API server's data may have been restored.
                Ok(Event::InitApply(raw)) => {
                    let (key, object) = (Key::of(&raw.metadata), T::read(raw));
                    unlisted.remove(&key);
                    Self::edit(&context, |content| content.set(key, Some(object)));
                }
                Ok(Event::InitDone) => {
                    for key in std::mem::take(&mut unlisted) {
                        Self::edit(&context, |content| content.set(key, None));
                    }
                    store
                        .listed
                        .send_modify(|listed| listed.extend([scope.clone()]));
                }
                Ok(Event::Apply(raw)) => Self::put(&context, raw, false),
                Ok(Event::Delete(raw)) => {
                    Self::edit(&context, |content| {
                        content.set(Key::of(&raw.metadata), None)
                    });
                }
                Err(error) => {
                    tracing::warn!(kind = %T::Kind::kind(&()), %error, "a watch failed; trying again");
                }
            }
        }
    }
}

/// Reads one kind in all namespaces from the API server itself, and keeps the objects that are `wanted`.
pub(crate) async fn list_everywhere<T: Stored>(
    context: &Context,
    wanted: impl Fn(&T) -> bool,
) -> kube::Result<Vec<T>> {
    let api = Api::<Raw<T::Kind>>::all(context.client.clone());
    let (mut params, mut found) = (ListParams::default().limit(PAGE), Vec::new());
    loop {
        context.metrics.read_live();
        let page = with_deadline(api.list(&params)).await?;
        found.extend(page.items.into_iter().map(T::read).filter(&wanted));
        params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
        if params.continue_token.is_none() {
            return Ok(found);
        }
    }
}
