//! Covers a set of routes with few Pipelines. A Pipeline sends each of its subscriptions of each of its devices to each
//! of its outputs, and no two may share a route, or the data would arrive twice.

use std::collections::{BTreeMap, BTreeSet};

/// The numbers of a group of devices, a subscription and an output.
pub type Route = [usize; 3];
/// The groups of devices, the subscriptions and the outputs of one Pipeline.
pub type Block = [BTreeSet<usize>; 3];

const ORDERS: [[usize; 3]; 6] = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];

/// The true minimum is too costly to find in general. This merges along the three axes in each order, and takes the best.
pub fn cover(routes: &BTreeSet<Route>) -> Vec<Block> {
    let merged_in = |order: [usize; 3]| {
        let mut blocks: Vec<Block> = routes.iter().map(|route| route.map(|number| [number].into())).collect();
        loop {
            let before = blocks.len();
            blocks = order.into_iter().fold(blocks, merge);
            if blocks.len() == before {
                return blocks;
            }
        }
    };
    ORDERS.into_iter().map(merged_in).min_by_key(Vec::len).unwrap_or_default()
}

/// Joins the blocks that differ only along `axis`.
fn merge(blocks: Vec<Block>, axis: usize) -> Vec<Block> {
    let mut joined = BTreeMap::<Block, BTreeSet<usize>>::new();
    for mut block in blocks {
        let members = std::mem::take(&mut block[axis]);
        joined.entry(block).or_default().extend(members);
    }
    let restore = |(mut block, members): (Block, _)| {
        block[axis] = members;
        block
    };
    joined.into_iter().map(restore).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_subscription_that_all_share_takes_no_pipeline_of_its_own() {
        let routes = [[0, 0, 0], [0, 1, 0], [1, 0, 0], [1, 2, 0]].into();
        assert_eq!(cover(&routes).len(), 2);
    }

    proptest! {
        #[test]
        fn each_route_is_covered_exactly_once(routes in prop::collection::btree_set([0..4_usize, 0..4, 0..3], 0..40)) {
            let mut covered = Vec::new();
            for [groups, subscriptions, outputs] in cover(&routes) {
                for &group in &groups {
                    for &subscription in &subscriptions {
                        covered.extend(outputs.iter().map(|&output| [group, subscription, output]));
                    }
                }
            }
            covered.sort_unstable();
            prop_assert_eq!(covered, Vec::from_iter(routes));
        }
    }
}
