//! One copy of texts that thousands of objects have in common.
//!
//! The interning crates are not used, because they have their own pointer types and these texts must be `Arc<str>`.

use std::{
    collections::HashSet,
    sync::{Arc, LazyLock},
};

use parking_lot::Mutex;

/// Texts that nobody holds any more are dropped when the pool has grown by an eighth and this many.
const SLACK: usize = 256;

#[derive(Default)]
struct Pool {
    texts: HashSet<Arc<str>>,
    sweep_at: usize,
}

impl Pool {
    fn share(&mut self, text: &str) -> Arc<str> {
        if let Some(known) = self.texts.get(text) {
            return Arc::clone(known);
        }
        if self.texts.len() >= self.sweep_at {
            self.texts.retain(|text| Arc::strong_count(text) > 1);
            self.sweep_at = self.texts.len() * 9 / 8 + SLACK;
            self.texts.shrink_to(self.sweep_at);
        }
        let text = Arc::from(text);
        self.texts.insert(Arc::clone(&text));
        text
    }
}

/// The earlier name of [`intern`].
#[deprecated(note = "use `intern`")]
pub fn shared(text: &str) -> Arc<str> {
    intern(text)
}

/// Returns the one copy of a text. It is not for secrets, since a text outlives its last holder for a while.
pub fn intern(text: &str) -> Arc<str> {
    static POOL: LazyLock<Mutex<Pool>> = LazyLock::new(Mutex::default);
    POOL.lock().share(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn held_texts_stay_shared_and_the_others_go() {
        let mut pool = Pool::default();
        let held = pool.share("held");
        (0..10_000).for_each(|number| drop(pool.share(&number.to_string())));
        assert!(Arc::ptr_eq(&held, &pool.share("held")));
        assert!(pool.texts.len() <= SLACK + 1);
    }
}
