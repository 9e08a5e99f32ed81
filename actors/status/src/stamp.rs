//! Times belong to the writer: they move only when what they date has changed.

use fleet_resources::condition::READY;
use serde_json::Value;

/// The `Ready` condition of a status, or null.
pub fn ready_condition(status: &Value) -> &Value {
    let mut conditions = status["conditions"].as_array().into_iter().flatten();
    conditions.find(|condition| condition["type"] == READY).unwrap_or(&Value::Null)
}

/// Dates the conditions in `wanted`. One whose status holds keeps the time that it has in `stored`.
pub fn date_conditions(wanted: &mut Value, stored: &Value, now: &Value) {
    let Some(Value::Array(conditions)) = wanted.get_mut("conditions") else { return };
    for condition in conditions {
        let same = |old: &&Value| old["type"] == condition["type"] && old["status"] == condition["status"];
        let since = stored["conditions"].as_array().into_iter().flatten().find(same);
        condition["lastTransitionTime"] = since.map_or(now, |old| &old["lastTransitionTime"]).clone();
    }
}

/// Sets a PublicEndpoint's `observedAt`. A new generation alone is no change.
pub fn date_endpoint(wanted: &mut Value, stored: &Value, now: &Value) {
    let essence = |status: &Value| {
        let ready = ready_condition(status);
        [&status["url"], &status["phase"], &ready["status"], &ready["reason"], &ready["message"]].map(Value::clone)
    };
    wanted["observedAt"] =
        stored.get("observedAt").filter(|_| essence(wanted) == essence(stored)).unwrap_or(now).clone();
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_transition_time_moves_only_when_the_status_flips() {
        let condition = |type_, status, reason, time| json!({"type": type_, "status": status, "reason": reason, "lastTransitionTime": time});
        let stored = json!({"conditions": [condition("A", "True", "x", "then"), condition("B", "True", "x", "then")]});
        let mut wanted = json!({"conditions": [condition("B", "False", "x", ""), condition("A", "True", "y", "")]});
        date_conditions(&mut wanted, &stored, &json!("now"));
        assert_eq!(
            wanted["conditions"],
            json!([condition("B", "False", "x", "now"), condition("A", "True", "y", "then")])
        );
    }
}
