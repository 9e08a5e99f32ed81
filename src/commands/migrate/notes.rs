//! What `migrate` reports.

/// What there is to say about one object.
#[derive(Default)]
pub struct Notes {
    /// What was changed in its manifest.
    pub rewritten: Vec<String>,
    /// What will behave differently.
    pub changes: Vec<String>,
    /// What a person must do.
    pub tasks: Vec<String>,
}
