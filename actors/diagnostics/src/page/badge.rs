//! How the page shows health.

use maud::{Markup, html};

use crate::Health;

impl Health {
    /// This is both the CSS class and the text, since colour alone is not enough.
    pub(super) fn word(self) -> &'static str {
        match self {
            Self::Failing => "failing",
            Self::Degraded => "degraded",
            Self::Healthy => "healthy",
            Self::Unknown => "unknown",
            Self::Idle => "idle",
        }
    }
}

pub fn badge(health: Health, text: &str) -> Markup {
    html! { span class={ "badge " (health.word()) } { (text) } }
}
