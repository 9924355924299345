//! What all parts of the controller share.

use std::pin::pin;
use std::sync::Arc;

use futures::StreamExt;
use kube::Client;
use weir_planner::Time;
use weir_service::PolicyCache;

use crate::Args;
use crate::artifacts::Artifacts;
use crate::cluster::Parts;
use crate::flink::{Flinks, MainCalls};
use crate::job::Memories;
use crate::kubernetes::{Cluster, ClusterId, Events, Job, Leadership, Savepoint, Secrets, Store};
use crate::metrics::Metrics;
use crate::net::Network;
use crate::savepoint::Errands;
use crate::storage::Storage;
use crate::work::{Item, Locks, Queue, Topic, Topics};

pub(crate) struct Context {
    pub args: Args,
    pub client: Client,
    pub cluster_id: ClusterId,
    pub leadership: Leadership,
    pub metrics: Metrics,
    pub events: Events,

    pub jobs: Store<Job>,
    pub clusters: Store<Cluster>,
    pub savepoints: Store<Savepoint>,
    pub parts: Parts,
    pub policies: PolicyCache,
    pub secrets: Secrets,

    pub queue: Queue,
    pub topics: Topics,
    pub memories: Memories,
    pub errands: Errands,
    /// By namespace. Held from counting a quota's use until the new claim is stored.
    pub quotas: Locks<String>,

    pub network: Network,
    pub flinks: Flinks,
    pub main_calls: MainCalls,
    pub artifacts: Artifacts,
    pub storage: Storage,
}

pub(crate) fn now() -> Time {
    jiff::Timestamp::now().into()
}

impl Context {
    /// Starts the watches. Their changes gather in the queue until this process leads.
    pub fn start(client: Client, args: Args) -> anyhow::Result<Arc<Self>> {
        let context = Arc::new(Self {
            cluster_id: ClusterId::default(),
            leadership: Leadership::default(),
            metrics: Metrics::default(),
            events: Events::start(client.clone()),
            jobs: Store::new(&args.namespaces),
            clusters: Store::new(&args.namespaces),
            savepoints: Store::new(&args.namespaces),
            parts: Parts::default(),
            policies: PolicyCache::watch(&client, &args.namespaces),
            secrets: Secrets::default(),
            queue: Queue::default(),
            topics: Topics::default(),
            memories: Memories::default(),
            errands: Errands::default(),
            quotas: Locks::default(),
            network: Network::new(),
            flinks: Flinks::default(),
            main_calls: MainCalls::default(),
            artifacts: Artifacts::open(&args)?,
            storage: Storage::new(args.storage_prefixes.clone(), args.download_timeout),
            client,
            args,
        });
        Store::<Job>::watch(&context);
        Store::<Cluster>::watch(&context);
        Store::<Savepoint>::watch(&context);
        Parts::watch(&context);
        tokio::spawn(Arc::clone(&context).follow_policies());
        Ok(context)
    }

    pub async fn loaded(&self) {
        self.jobs.loaded().await;
        self.clusters.loaded().await;
        self.savepoints.loaded().await;
        self.parts.loaded().await;
        self.policies.loaded().await;
    }

    /// Wakes whatever has read about `topic`.
    pub fn announce(&self, topic: &Topic<'_>) {
        for item in self.topics.readers(topic) {
            self.queue.push(item);
        }
    }

    async fn follow_policies(self: Arc<Self>) {
        let mut changes = pin!(self.policies.changes());
        let mut had_any = false;
        while changes.next().await.is_some() {
            let has_any = !self.policies.policies().is_empty();
            if has_any || had_any || self.args.namespace_selector.is_some() {
                let jobs = self.jobs.keys().into_iter().map(Item::Job);
                let clusters = self.clusters.keys().into_iter().map(Item::Cluster);
                let savepoints = self.savepoints.keys().into_iter().map(Item::Savepoint);
                let savepoints = savepoints.filter(|_| self.args.namespace_selector.is_some());
                jobs.chain(clusters)
                    .chain(savepoints)
                    .for_each(|item| self.queue.push(item));
            }
            had_any = has_any;
            // Namespaces may change often, and each change costs a pass over everything.
            tokio::time::sleep(std::time::Duration::from_secs(1)).await;
        }
    }
}
