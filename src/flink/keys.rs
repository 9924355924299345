//! The current names of the options that several rules read.

use super::memory::Process;

pub const CHANGELOG: &str = "state.changelog.enabled";
pub const CHECKPOINT_DIR: &str = "execution.checkpointing.dir";
pub const CHECKPOINT_INTERVAL: &str = "execution.checkpointing.interval";
pub const CHECKPOINT_STORAGE: &str = "execution.checkpointing.storage";
pub const CLAIM_MODE: &str = "execution.state-recovery.claim-mode";
pub const HA_DIR: &str = "high-availability.storageDir";
pub const HA_TYPE: &str = "high-availability.type";
pub const IGNORE_UNCLAIMED_STATE: &str = "execution.state-recovery.ignore-unclaimed-state";
pub const IMAGE: &str = "kubernetes.container.image.ref";
pub const MAX_PARALLELISM: &str = "pipeline.max-parallelism";
pub const PARALLELISM: &str = "parallelism.default";
pub const RETENTION: &str = "execution.checkpointing.externalized-checkpoint-retention";
pub const RUNTIME_MODE: &str = "execution.runtime-mode";
pub const SAVEPOINT_DIR: &str = "execution.checkpointing.savepoint-dir";
pub const SLOTS: &str = "taskmanager.numberOfTaskSlots";
pub const STATE_BACKEND: &str = "state.backend.type";

pub fn process_size(process: Process) -> String {
    [process.prefix(), "process.size"].concat()
}
