//! `$NAME` and `${NAME}`, which gNMIc replaces from its environment.

#[derive(Clone, Copy)]
pub struct Variables {
    pub from_environment: bool,
}

/// The names of the variables that have no value here.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Unset(pub Vec<String>);

impl Variables {
    pub fn expand(self, text: &str) -> Result<String, Unset> {
        let mut unset = Vec::new();
        let expanded = shellexpand::env_with_context_no_errors(text, |name| {
            let value = std::env::var(name).ok().filter(|_| self.from_environment);
            if value.is_none() {
                unset.push(format!("${{{name}}}"));
            }
            value
        });
        if unset.is_empty() { Ok(expanded.into_owned()) } else { Err(Unset(unset)) }
    }
}

pub fn has_variable(text: &str) -> bool {
    Variables { from_environment: false }.expand(text).is_err()
}
