//! Finds the path for which a device refuses a whole stream, by asking for half of the suspects at a time.

use fleet_model::config::Subscription;

pub struct PathSearch {
    suspects: Vec<String>,
}

/// The paths of a subscription and of its nested entries.
pub fn all(subscription: &Subscription) -> Vec<String> {
    let entries = [subscription].into_iter().chain(&subscription.stream_subscriptions);
    entries.flat_map(|entry| entry.paths.iter().cloned()).collect()
}

impl PathSearch {
    /// There is none if the device takes every path of `new` today.
    pub fn new(old: &Subscription, new: &Subscription) -> Option<Self> {
        let taken = if old.prefix == new.prefix { all(old) } else { Vec::new() };
        let suspects: Vec<_> = all(new).into_iter().filter(|path| !taken.contains(path)).collect();
        (!suspects.is_empty()).then_some(Self { suspects })
    }

    fn half(&self) -> usize {
        self.suspects.len().div_ceil(2)
    }

    /// The request to send next.
    pub fn narrow(&self, whole: &Subscription) -> Subscription {
        let is_asked = |path: &String| self.suspects[..self.half()].contains(path);
        let mut request = whole.clone();
        request.paths.retain(is_asked);
        request.stream_subscriptions.retain_mut(|entry| {
            entry.paths.retain(is_asked);
            !entry.paths.is_empty()
        });
        request
    }

    /// Returns the path, once it has been refused by itself.
    pub fn note_refused(&mut self) -> Option<String> {
        self.suspects.truncate(self.half());
        self.suspects.first().filter(|_| self.suspects.len() == 1).cloned()
    }

    /// Returns whether any suspect is left.
    pub fn note_taken(&mut self) -> bool {
        self.suspects.drain(..self.half());
        !self.suspects.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_path_is_blamed_only_if_the_device_refuses_it(refused in prop::collection::vec(prop::bool::weighted(0.1), 1..40)) {
            let entry = |index: usize| Subscription { paths: vec![index.to_string()], ..Subscription::default() };
            let new = Subscription { stream_subscriptions: (0..refused.len()).map(entry).collect(), ..Subscription::default() };
            let mut search = PathSearch::new(&Subscription::default(), &new).unwrap();
            let mut blamed = None;
            for _ in 0..7 {
                if all(&search.narrow(&new)).iter().any(|path| refused[path.parse::<usize>().unwrap()]) {
                    blamed = search.note_refused();
                } else if !search.note_taken() {
                    break;
                }
                if blamed.is_some() {
                    break;
                }
            }
            prop_assert_eq!(blamed, refused.iter().position(|it| *it).map(|index| index.to_string()));
        }
    }
}
