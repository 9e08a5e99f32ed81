//! The faults of gNMIc that the operator works round, as values.
//!
//! Line numbers are those of gNMIc v0.47.0. `targets_manager.go` and `outputs_manager.go` are under
//! `pkg/collector/managers`, and `subscribe.go` is in `pkg/api/target`.

use std::time::Duration;

use fleet_model::Version;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(clippy::struct_excessive_bools, reason = "each quirk comes and goes by itself")]
pub struct Quirks {
    /// The most changes that may be unconfirmed. Each kind reaches its manager through a queue of 128 that drops
    /// the excess silently (the store's `Watch`, `targets_manager.go:154`). Storing an equal value does nothing,
    /// so a dropped change is sent again as a different one, and a dropped removal as a creation and a removal.
    pub queue_room: usize,
    /// How long a device that accepts TCP and says nothing holds the manager, on top of its own timeout. The
    /// manager dials one device at a time, does nothing else meanwhile, and has no deadline for `Capabilities`
    /// (`targets_manager.go:240,503`).
    pub silent_device_stall: Duration,
    /// The wait after a change of one kind, since the kinds are handled concurrently (`targets_manager.go:223`,
    /// `outputs_manager.go:100`). With 50 ms between a subscription and its targets, no stream was seen to die.
    pub pause_between_kinds: Duration,
    /// The wait after removing an output. The collector removes it from its store a second time, which would
    /// take a quick successor with it (`outputs_manager.go:330`).
    pub pause_after_output_removal: Duration,
    /// Editing a subscription in place lets the old streams' clean-up kill the new ones (`subscribe.go:230`,
    /// `targets_manager.go:652-662`). It is removed in one step and created in another.
    pub edit_kills_streams: bool,
    /// Reconnecting a target whose stream waits to retry kills that stream later (`subscribe.go:221`,
    /// `targets_manager.go:586`). Such a target is removed and created instead.
    pub reconnect_kills_retrying_streams: bool,
    /// Starting a subscription on a target whose TLS setup failed crashes the collector (`targets_manager.go:662`,
    /// `subscribe.go:207`). Failed targets leave before a subscription of theirs is created.
    pub subscribing_without_client_crashes: bool,
    /// A bad change to a running output or input is only logged (`outputs_manager.go:278-281`). The plugin is
    /// removed and created instead, which reports a failure.
    pub hides_failed_plugin_updates: bool,
    /// A target's `event-tags` are stored and never put on events (`targets_manager.go:877-880`). A generated
    /// processor adds them.
    pub ignores_event_tags: bool,
    /// A target whose start failed is dialled again every `retry-timer`, password and all (`scheduleRetry`, which
    /// commit 138be4fc adds). Such a target is taken out, so that the login breaker keeps control. In v0.47.0 it
    /// is never dialled again (`targets_manager.go:330-334`).
    pub redials_failed_targets: bool,
    /// An apply drops `tunnel-target-matches`, whose field has no decoder tag before v0.47.0
    /// (`pkg/collector/api/server/apply.go`). Sending them again would never end.
    pub drops_tunnel_matches: bool,
}

impl Quirks {
    /// A release that is not tested keeps every workaround that does no harm. An image whose tag has no number
    /// is most likely a new one.
    pub fn of(version: Option<Version>) -> Self {
        Self {
            queue_room: 100,
            silent_device_stall: Duration::from_secs(25),
            pause_between_kinds: Duration::from_millis(50),
            pause_after_output_removal: Duration::from_millis(250),
            edit_kills_streams: true,
            reconnect_kills_retrying_streams: true,
            subscribing_without_client_crashes: true,
            hides_failed_plugin_updates: true,
            ignores_event_tags: true,
            redials_failed_targets: version.is_none_or(|version| version > Version::TESTED),
            drops_tunnel_matches: version.is_some_and(|version| version < Version::TESTED),
        }
    }
}
