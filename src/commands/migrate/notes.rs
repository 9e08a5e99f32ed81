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
    /// What could not be looked at, because it needs an object that was not read.
    pub unchecked: Vec<String>,
}

impl Notes {
    /// Each note with its heading.
    pub fn lines(&self) -> impl Iterator<Item = (&'static str, &String)> {
        let lists = [
            ("rewritten", &self.rewritten),
            ("changes", &self.changes),
            ("to do", &self.tasks),
            ("not checked", &self.unchecked),
        ];
        lists.into_iter().flat_map(|(heading, list)| list.iter().map(move |note| (heading, note)))
    }
}
