//! From records to notifications. Values that came with one timestamp go out together.

use fleet_gnmi::{Notification, Update};

use crate::store::Record;

/// Clients refuse a message over 4 MiB by default.
const MAX_BYTES: usize = 1 << 20;

pub fn notifications(records: &[Record]) -> Vec<Notification> {
    let mut notifications = Vec::new();
    for bundle in records.chunk_by(belong_together) {
        // A part of an atomic notification must not have the flag, or the client would delete the rest.
        if let Some(group) = bundle.first().and_then(|first| first.atomic).filter(|group| group.leaves == bundle.len())
        {
            notifications
                .extend(notification(bundle, group.prefix_length).map(|it| Notification { atomic: true, ..it }));
            continue;
        }
        let largest = bundle.iter().map(Record::bytes).max().unwrap_or_default();
        let per_message = (MAX_BYTES / largest.max(1)).max(1);
        notifications.extend(bundle.chunks(per_message).filter_map(|chunk| notification(chunk, 0)));
    }
    notifications
}

fn belong_together(left: &Record, right: &Record) -> bool {
    let is_same_tree = left.path.target == right.path.target && left.path.origin == right.path.origin;
    let is_same_kind = left.value.is_some() == right.value.is_some() && left.atomic == right.atomic;
    is_same_tree && is_same_kind && left.timestamp == right.timestamp
}

fn notification(records: &[Record], prefix_length: usize) -> Option<Notification> {
    let first = records.first()?;
    let prefix = Some(first.path.prefix(prefix_length));
    let mut notification = Notification { timestamp: first.timestamp, prefix, ..Notification::default() };
    for record in records {
        let path = record.path.after(prefix_length);
        match &record.value {
            Some(value) => notification.updates.push(Update { path: Some(path), value: value.clone() }),
            None => notification.deletes.push(path),
        }
    }
    Some(notification)
}
