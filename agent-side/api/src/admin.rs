//! The arguments and the replies of the owner's commands. Only the daemon's crate can send them.

mod apps;
mod arguments;
mod phones;
mod replies;
mod rules;

pub use apps::*;
pub use arguments::*;
pub use phones::*;
pub use replies::*;
pub use rules::*;
