//! Lets a fixed number of threads work at once, and gives each a number of its own meanwhile.

use std::sync::{Condvar, Mutex};

pub struct Slots {
    free: Mutex<Vec<usize>>,
    freed: Condvar,
}

impl Slots {
    pub fn new(count: usize) -> Slots {
        Slots {
            free: Mutex::new((0..count).rev().collect()),
            freed: Condvar::new(),
        }
    }

    pub fn with_one<T>(&self, work: impl FnOnce(usize) -> T) -> T {
        let free = self.free.lock().unwrap();
        let slot = self.freed.wait_while(free, |free| free.is_empty());
        let slot = slot.unwrap().pop().expect("one was waited for");
        let outcome = work(slot);
        self.free.lock().unwrap().push(slot);
        self.freed.notify_one();
        outcome
    }
}
