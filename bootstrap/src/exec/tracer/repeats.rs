//! Recognises calls that can show nothing new. A C compiler tries the same headers hundreds of times.

use std::collections::HashSet;

use crate::exec::trace::is_of_kernel;
use crate::sys::watch::Call;

const MOST_KEPT: usize = 50_000;

/// The calls that were made since any call last changed a file.
#[derive(Default)]
pub struct Repeats {
    seen: HashSet<(usize, bool, bool, Box<[u8]>)>,
}

impl Repeats {
    pub fn is_repeat(&mut self, process: usize, call: &Call) -> bool {
        let (path, follows_link, reads) = match call {
            Call::Probe { path, follows_link } => (path, *follows_link, false),
            Call::Open { path, mode } if !mode.writes && !mode.creates && !mode.truncates => {
                (path, mode.follows_link, true)
            }
            Call::List(_) | Call::Exit { .. } => return false,
            _ => {
                self.seen.clear();
                return false;
            }
        };
        let path = path.as_os_str().as_encoded_bytes();
        if self.seen.len() == MOST_KEPT {
            self.seen.clear();
        }
        // `/dev/stdin` and its like may lead elsewhere each time.
        !is_of_kernel(path)
            && !self
                .seen
                .insert((process, follows_link, reads, path.into()))
    }
}
