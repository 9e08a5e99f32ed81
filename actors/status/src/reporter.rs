//! The sending side: what an object's actor holds in order to report.

use std::{cell::RefCell, sync::Arc};

use fleet_model::health::{PolicyStates, TargetHealths};
use fleet_resources::{ObjectId, condition::Condition};
use fleet_supervision::{Address, Outbox};
use serde::Serialize;
use serde_json::json;

use crate::{IncidentKind, Notice, OutputStatuses, Report, SelectedTargets};

/// Reports for one object. Dropping it withdraws them.
pub struct Reporter {
    object: ObjectId,
    outbox: Outbox<Report>,
    /// The warning that was published last and still holds.
    warning: RefCell<Option<(String, String)>>,
}

impl Reporter {
    pub fn new(object: ObjectId, writer: Address<Report>) -> Self {
        Self { object, outbox: Outbox::new(writer), warning: RefCell::default() }
    }

    pub fn status(&self, status: &impl Serialize) {
        self.outbox.send(Report::Status(self.object.clone(), Arc::new(json!(status))));
    }

    pub fn health(&self, targets: TargetHealths, policies: PolicyStates) {
        self.outbox.send(Report::Health(self.object.clone(), targets, policies));
    }

    pub fn selected(&self, targets: SelectedTargets, outputs: OutputStatuses) {
        self.outbox.send(Report::Selected(self.object.clone(), targets, outputs));
    }

    pub fn cross(&self, conditions: Vec<Condition>) {
        self.outbox.send(Report::Cross(self.object.clone(), Some(conditions)));
    }

    /// Publishes a Normal Event.
    pub fn note(&self, reason: &str, message: String) {
        self.publish(false, reason, message);
    }

    /// Publishes a Warning Event.
    pub fn warn(&self, reason: &str, message: String) {
        self.publish(true, reason, message);
    }

    /// Publishes a Warning Event for a bad condition, once for as long as it stays the same.
    pub fn warn_while(&self, bad: Option<&Condition>) {
        let warning = bad.map(|condition| (condition.reason.clone(), condition.message.clone()));
        if self.warning.replace(warning.clone()) != warning
            && let Some((reason, message)) = warning
        {
            self.warn(&reason, message);
        }
    }

    /// Publishes an Event that is also counted.
    pub fn incident(&self, kind: IncidentKind, message: String) {
        self.outbox.notify(Report::Event(kind.notice(self.object.clone(), message)));
    }

    fn publish(&self, warning: bool, reason: &str, message: String) {
        let notice = Notice { object: self.object.clone(), warning, reason: reason.to_owned(), message };
        self.outbox.notify(Report::Event(notice));
    }
}
