//! What each object observes through its catalogue entry, for `/katalog`.

use std::{collections::HashMap, sync::Arc};

use fleet_resources::ObjectKey;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::view::overlaid;

#[derive(Clone, Default)]
pub struct Observations(Arc<Mutex<HashMap<ObjectKey, Value>>>);

/// One object's place among the observations. Dropping it empties that place.
pub struct Slot {
    all: Observations,
    key: ObjectKey,
}

impl Observations {
    pub(crate) fn slot(&self, key: ObjectKey) -> Slot {
        Slot { all: self.clone(), key }
    }

    /// An object's view, with what it observes.
    pub(crate) fn added_to(&self, view: Value, key: &ObjectKey) -> Value {
        overlaid(view, self.0.lock().get(key).cloned().unwrap_or_default())
    }
}

impl Slot {
    pub fn show(&self, mut observed: Value, problem: &str) {
        // Two sites that observe each other would otherwise nest their answers without end.
        for read in observed.as_object_mut().into_iter().flat_map(|reads| reads.values_mut()) {
            match read {
                Value::Array(views) => views.iter_mut().for_each(remove_observations),
                view => remove_observations(view),
            }
        }
        self.all.0.lock().insert(self.key.clone(), json!({"cross": observed, "crossError": problem}));
    }
}

fn remove_observations(view: &mut Value) {
    if let Some(view) = view.as_object_mut() {
        view.remove("cross");
        view.remove("crossError");
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.all.0.lock().remove(&self.key);
    }
}
