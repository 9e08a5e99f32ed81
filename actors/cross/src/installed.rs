//! The custom resources that the cluster serves, for entries of the catalogue that have only a name.

use fleet_resources::Foreign;
use kube::{Client, Discovery, discovery::Scope};

pub struct InstalledKinds(pub(crate) Vec<Foreign>);

impl InstalledKinds {
    pub async fn discover(client: &Client) -> kube::Result<Self> {
        let discovery = Discovery::new(client.clone()).run_aggregated().await?;
        let resources = discovery.groups().flat_map(kube::discovery::ApiGroup::recommended_resources);
        let kinds = resources.map(|(resource, capabilities)| Foreign {
            group: resource.group,
            version: resource.version,
            kind: resource.kind,
            plural: resource.plural,
            namespaced: capabilities.scope == Scope::Namespaced,
        });
        Ok(Self(kinds.collect()))
    }

    pub(crate) fn named(&self, name: &str) -> Vec<&Foreign> {
        self.0.iter().filter(|it| it.group.contains('.') && it.kind.eq_ignore_ascii_case(name)).collect()
    }
}
