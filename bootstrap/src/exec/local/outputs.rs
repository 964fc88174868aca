//! Finds what an action did to `$out`, and moves it into the store.

use std::fs;
use std::path::Path;

use super::Run;
use crate::base::error::changed_during_run;
use crate::base::error::{Error, Result};
use crate::base::scan::scan;
use crate::base::tree::{Entry, Tree, parents};
use crate::exec::action::Area;
use crate::store::hash_cache::HashCache;

impl Run<'_> {
    /// Gives the entries that the action wrote, and the paths that it removed.
    pub(super) fn collect_outputs(&self, folder: &Path) -> Result<(Tree, Vec<String>)> {
        let out = folder.join(Area::Out.folder());
        if !fs::symlink_metadata(&out).is_ok_and(|metadata| metadata.is_dir()) {
            return Err(Error::usage(format!(
                "`{}` removed the folder $out",
                self.job.action.id()
            ))
            .help("write files into $out, and leave the folder itself in place"));
        }
        let mut after = scan(&out, &HashCache::default().until(&self.executor.cancel))?;
        if let Some(made) = self
            .stem_folder()
            .filter(|made| after.get(made) == Some(&Entry::Folder))
        {
            after.remove(&made);
        }
        let mut written = Tree::default();
        for (path, entry) in after
            .iter()
            .filter(|(path, entry)| self.job.action.input_at(Area::Out, path) != Some(entry))
        {
            let entry = match entry {
                Entry::Link(target) => Entry::Link(self.lasting_target(path, target, folder)?),
                Entry::File { digest, .. }
                    if !self.executor.store.move_in(&out.join(path), digest)? =>
                {
                    return Err(changed_during_run(&out.join(path)));
                }
                other => other.clone(),
            };
            written.insert(path.clone(), entry);
        }
        let is_gone = |(path, entry): &(&String, &Entry)| match entry {
            Entry::Folder => {
                after.under(path).next().is_none() && self.stem_folder().as_ref() != Some(path)
            }
            _ => after.get(path).is_none(),
        };
        Ok((
            written,
            self.job
                .action
                .inputs(Area::Out)
                .filter(is_gone)
                .map(|(path, _)| path.clone())
                .collect(),
        ))
    }

    /// A target for the link at `path` that still holds when the action's folder is gone.
    fn lasting_target(&self, path: &str, target: &str, folder: &Path) -> Result<String> {
        if let Ok(inside) = Path::new(target).strip_prefix(folder.join(Area::Out.folder())) {
            let relative = "../".repeat(parents(path).count()) + &inside.to_string_lossy();
            return Ok(if relative.is_empty() {
                ".".to_owned()
            } else {
                relative
            });
        }
        let climbs_out =
            target.split('/').take_while(|name| *name == "..").count() > parents(path).count();
        if climbs_out || Path::new(target).starts_with(folder) {
            let action = self.job.action.id();
            return Err(Error::usage(format!(
                "`{action}` left a link that leaves $out: {path} -> {target}"
            ))
            .help(
                "copy the file instead: the rest of the action's folder is removed when it ends",
            ));
        }
        Ok(target.to_owned())
    }
}
