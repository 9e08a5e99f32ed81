//! Reads from a cluster, as kubectl would find it.

use std::{collections::BTreeSet, path::PathBuf, time::Duration};

use anyhow::{Context, anyhow, ensure};
use fleet_resources::{
    Kind, ObjectKey,
    text::{api_failure, is_object_name},
};
use fleet_watcher::{Interest, Interests, Raw, Snapshot};
use kube::{
    Api, Client, Config,
    api::ListParams,
    config::{KubeConfigOptions, Kubeconfig},
    core::{ApiResource, DynamicResourceScope, Resource},
};
use serde::de::DeserializeOwned;

const PAGE: u32 = 2_000;
const TIMEOUT: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
pub struct KubeOptions {
    /// The namespace [default: that of the context]
    #[arg(short, long)]
    pub namespace: Option<String>,
    #[command(flatten)]
    kubeconfig: KubeconfigOptions,
}

#[derive(clap::Args)]
pub struct KubeconfigOptions {
    /// The kubeconfig's context to use
    #[arg(long)]
    context: Option<String>,
    /// The kubeconfig file [default: $KUBECONFIG, ~/.kube/config, or the pod's service account]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
}

pub struct Session {
    pub runtime: tokio::runtime::Runtime,
    pub client: Client,
    /// Empty means all.
    pub namespace: String,
}

impl KubeOptions {
    /// Splits `namespace/name`, and returns the name.
    pub fn take_namespace_from<'a>(&mut self, target: &'a str) -> &'a str {
        let Some((prefix, name)) = target.split_once('/') else { return target };
        // kubectl writes `target/name`. Any other prefix is a namespace.
        if !prefix.eq_ignore_ascii_case("target") {
            self.namespace = Some(prefix.to_owned());
        }
        name
    }

    pub fn connect(&self, all_namespaces: bool) -> anyhow::Result<Session> {
        self.kubeconfig.connect(self.namespace.as_deref(), all_namespaces)
    }

    pub fn connect_to(&self, namespace: &str) -> anyhow::Result<Session> {
        self.kubeconfig.connect(Some(namespace), false)
    }
}

impl KubeconfigOptions {
    pub fn connect(&self, namespace: Option<&str>, all_namespaces: bool) -> anyhow::Result<Session> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let choice = KubeConfigOptions { context: self.context.clone(), ..KubeConfigOptions::default() };
        let client = runtime.block_on(async {
            let mut config = match (&self.kubeconfig, &self.context) {
                (Some(file), _) => Config::from_custom_kubeconfig(Kubeconfig::read_from(file)?, &choice).await?,
                (None, Some(_)) => Config::from_kubeconfig(&choice).await?,
                (None, None) => Config::infer()
                    .await
                    .ok()
                    .context("no Kubernetes cluster found: set KUBECONFIG or pass --kubeconfig")?,
            };
            config.connect_timeout = Some(TIMEOUT);
            config.read_timeout = Some(TIMEOUT);
            anyhow::Ok(Client::try_from(config)?)
        })?;
        let namespace = namespace.unwrap_or(client.default_namespace());
        ensure!(is_object_name(namespace), "--namespace: {namespace:?} is not a name");
        Ok(Session { namespace: if all_namespaces { String::new() } else { namespace.to_owned() }, runtime, client })
    }
}

impl Session {
    /// An empty `selector` matches every object.
    pub fn list<T>(&self, kind: Kind, selector: &str) -> anyhow::Result<Vec<T>>
    where
        T: Resource<DynamicType = ApiResource, Scope = DynamicResourceScope>
            + Clone
            + DeserializeOwned
            + std::fmt::Debug,
    {
        let client = self.client.clone();
        let resource = kind.api_resource();
        let api = if self.namespace.is_empty() {
            Api::<T>::all_with(client, &resource)
        } else {
            Api::namespaced_with(client, &self.namespace, &resource)
        };
        let mut all = Vec::new();
        let mut parameters = ListParams::default().labels(selector).limit(PAGE);
        loop {
            let page = self.runtime.block_on(api.list(&parameters)).map_err(|error| match error {
                kube::Error::Api(refusal) if refusal.is_not_found() => {
                    anyhow!("{}.{} is not installed in this cluster", resource.plural, resource.group)
                }
                other => anyhow!("cannot list {}: {}", resource.plural, api_failure(&other)),
            })?;
            all.extend(page.items);
            parameters.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if parameters.continue_token.is_none() {
                return Ok(all);
            }
        }
    }

    /// Lists our namespaced kinds. It reads no Secret.
    pub fn snapshot(&self) -> anyhow::Result<Snapshot> {
        let mut snapshot = Snapshot::offline();
        self.add_ours(&mut snapshot)?;
        // StatefulSets only tell whether --compat is in use, so a user need not be allowed to list them.
        drop(self.add_all(Kind::StatefulSet, &mut snapshot));
        Ok(snapshot)
    }

    pub fn add_ours(&self, snapshot: &mut Snapshot) -> anyhow::Result<()> {
        let mut ours = Kind::ALL.iter().filter(|kind| kind.is_custom() && kind.is_namespaced());
        ours.try_for_each(|&kind| self.add_all(kind, snapshot))
    }

    pub fn add_all(&self, kind: Kind, snapshot: &mut Snapshot) -> anyhow::Result<()> {
        for raw in self.list::<Raw>(kind, "")? {
            let [namespace, name] =
                [&raw.metadata.namespace, &raw.metadata.name].map(|it| it.as_deref().unwrap_or_default());
            snapshot.insert(&ObjectKey::new(kind, namespace, name), &raw);
        }
        Ok(())
    }

    /// Runs `compute` until `snapshot` has each Secret and ConfigMap that it reads. So no other one is fetched.
    pub fn with_data_objects<T>(
        &self,
        snapshot: &mut Snapshot,
        mut compute: impl FnMut(&Snapshot) -> anyhow::Result<(T, Interests)>,
    ) -> anyhow::Result<T> {
        let mut fetched = BTreeSet::new();
        loop {
            let (result, reads) = compute(snapshot)?;
            let named =
                reads.into_iter().filter_map(|read| if let Interest::Named(key) = read { Some(key) } else { None });
            let new: Vec<_> =
                named.filter(|key| key.kind.is_secret_or_config_map() && fetched.insert(key.clone())).collect();
            if new.is_empty() {
                return Ok(result);
            }
            // A reference is the user's text, and only a name may become part of a URL.
            for key in new.iter().filter(|key| is_object_name(&key.name) && is_object_name(&key.namespace)) {
                let api = Raw::api(self.client.clone(), key.kind, &key.namespace);
                let found = self.runtime.block_on(api.get_opt(&key.name));
                if let Some(raw) = found.map_err(|error| anyhow!("cannot read {key}: {}", api_failure(&error)))? {
                    snapshot.insert(key, &raw);
                }
            }
        }
    }
}
