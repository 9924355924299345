//! The one call that a FlinkSavepoint may have under way, so that no worker waits for it.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use crate::context::Context;
use crate::kubernetes::Key;
use crate::work::Item;

#[derive(Clone)]
pub(super) enum Ending {
    Taken(String),
    Disposed,
    /// A job that another controller serves needs the savepoint.
    Needed,
    Failed(String),
    /// Flink knows nothing of the operation.
    Forgotten,
}

#[derive(Default)]
pub(crate) struct Errands(Mutex<HashMap<Key, Errand>>);

struct Errand {
    name: String,
    ending: Arc<OnceLock<Ending>>,
    _task: AbortOnDropHandle<()>,
}

impl Errands {
    /// How the errand of this name has ended. If there is none, `errand` becomes it.
    pub(super) fn follow(
        context: &Arc<Context>,
        key: &Key,
        name: &str,
        errand: impl Future<Output = Ending> + Send + 'static,
    ) -> Option<Ending> {
        let mut errands = context.errands.0.lock();
        if let Some(errand) = errands.get(key).filter(|errand| errand.name == name) {
            return errand.ending.get().cloned();
        }
        let ending = Arc::new(OnceLock::new());
        let (slot, context, item) = (
            Arc::clone(&ending),
            Arc::clone(context),
            Item::Savepoint(key.clone()),
        );
        let task = async move {
            let _ = slot.set(errand.await);
            context.queue.push(item);
        };
        let task = AbortOnDropHandle::new(tokio::spawn(task.in_current_span()));
        errands.insert(
            key.clone(),
            Errand {
                name: name.to_owned(),
                ending,
                _task: task,
            },
        );
        None
    }

    pub fn forget(&self, key: &Key) {
        self.0.lock().remove(key);
    }
}
