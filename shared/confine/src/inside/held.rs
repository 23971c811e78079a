//! `--held`: the held processes that the inside may call.
//!
//! A holder has a socket for this alone, on which it refuses to be stopped, listed or opened.

use std::fs::File;
use std::os::unix::fs::symlink;

use hf_base::{Failure, Result};
use hf_held::{Folder, Holding, Name};

use super::Builder;
use crate::engine::cannot;
use crate::layout::Entry;

impl Builder<'_> {
    /// Gives the inside a folder of sockets that has those of the named processes, and no other.
    pub(super) fn show_held(&mut self) -> Result<()> {
        if self.plan.held.is_empty() {
            return Ok(());
        }
        let (real, private) = (Folder::locate(Holding::Processes)?, self.folder.folder("held")?);
        for name in &self.plan.held {
            let name: Name = name.parse().map_err(|why| Failure::usage(why).at("--held"))?;
            let socket = real.sandbox_socket(&name).ok_or_else(|| {
                Failure::usage(format_args!("--held: nothing is held as {name}"))
                    .advising("start it first with `rpc-pipe open`")
            })?;
            let inside = private.join(Holding::Processes.socket_name(&name));
            if self.folder.capabilities.redirects {
                File::create(&inside).map_err(cannot("show a held process"))?;
                self.additions.add(&inside, Entry::read_only().with_source(socket));
                self.additions.sockets.push(inside);
            } else if !inside.is_symlink() {
                symlink(&socket, inside).map_err(cannot("show a held process"))?;
                self.additions.sockets.push(socket);
            }
        }
        self.additions.add(&private, Entry::read_only());
        self.additions.set("HARNESS_FILTERS_DIR", private);
        Ok(())
    }
}
