//! The parts of a plan, one verb a file.

mod accept;
mod boot;
mod choose;
mod delete;
mod find_state;
mod keep_house;
mod namesake;
mod ownership;
mod place;
mod predecessor;
mod prepare;
mod quota;
mod restore;
mod settle;
mod start;
mod stop;
mod submit;
mod supervise;
mod watch;
mod withdraw;

pub(crate) use accept::accept;
pub(crate) use choose::{Goal, choose, follow_cluster};
pub(crate) use delete::delete;
pub(crate) use keep_house::keep_house;
pub use ownership::TAKE_OVER_ANNOTATION;
pub(crate) use start::start;
pub(crate) use supervise::supervise;
pub(crate) use watch::note_last_checkpoint;
