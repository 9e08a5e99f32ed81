//! An explanation as labelled lines, which a terminal and the page show in their own ways.

use fleet_resources::{Kind, Name, ObjectKey};

use crate::Query;

/// Where more is to be found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Link {
    Object(ObjectKey),
    Devices(Query),
}

impl Link {
    pub fn object(kind: Kind, namespace: &Name, name: &str) -> Self {
        Self::Object(ObjectKey::new(kind, namespace.clone(), name))
    }

    pub fn pod(namespace: &str, pod: &str) -> Self {
        Self::Devices(Query { pod: pod.to_owned(), ..Query::in_namespace(namespace) })
    }
}

#[derive(Clone, Debug)]
pub struct Line {
    pub label: &'static str,
    pub text: String,
    pub link: Option<Link>,
}

impl Line {
    pub fn new(label: &'static str, text: impl Into<String>) -> Self {
        Self { label, text: text.into(), link: None }
    }

    #[must_use]
    pub fn to(self, link: Link) -> Self {
        Self { link: Some(link), ..self }
    }
}
