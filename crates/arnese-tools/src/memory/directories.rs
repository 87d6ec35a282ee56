//! Every memory directory that this process has opened. Bash and the editor look here at each
//! call, so they respect the marks in whatever order, and for whichever agents, tools are made.

use std::collections::BTreeSet;
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::{PoisonError, RwLock};

pub(crate) use super::marks::is_marked;

/// None is forgotten: its marks outlast the tool that made them.
static OPENED: RwLock<BTreeSet<PathBuf>> = RwLock::new(BTreeSet::new());

pub(super) fn add(directory: &Path) {
    OPENED.write().unwrap_or_else(PoisonError::into_inner).insert(directory.to_owned());
}

/// Those at, above or under a path that is absolute and free of links.
pub(crate) fn near(path: &Path) -> Vec<PathBuf> {
    let opened = OPENED.read().unwrap_or_else(PoisonError::into_inner);
    let later = opened.range::<Path, _>((Bound::Excluded(path), Bound::Unbounded));
    let under = later.take_while(|directory| directory.starts_with(path));
    let above = path.ancestors().filter_map(|folder| opened.get(folder));
    above.chain(under).filter(|directory| directory.exists()).cloned().collect()
}
