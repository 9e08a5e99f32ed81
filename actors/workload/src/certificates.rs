//! Decides what a Cluster's TLS blocks call for: objects, volumes, and what is still missing. No I/O.
//!
//! The collector reads its certificates only at start, so their digest goes into the pod template, and a renewal
//! replaces the pods. The digest is taken from stored Secrets alone.

mod authority;
mod blocker;
mod issued;
mod role;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use fleet_model::pod::Identity;
use fleet_resources::{
    Kind, MANAGER, ObjectId, ObjectKey,
    cluster::{ClusterSpec, ClusterTls},
    text::digest,
};
use fleet_watcher::{Data, DataObject, IssuerInfo, Meta, ReadError, Snapshot};
use k8s_openapi::{
    ByteString,
    api::core::v1::{
        ConfigMap, ConfigMapVolumeSource, ProjectedVolumeSource, Secret, SecretProjection, Volume, VolumeProjection,
    },
};
use serde_json::json;
use time::OffsetDateTime;

use self::{
    authority::{CA, CERTIFICATE, KEY, LEAF_LIFE, text},
    blocker::{BundleError, Progress},
};
pub use self::{blocker::TlsBlocker, role::Role};
use crate::{
    manifest::{Manifest, decorated, may_write, metadata, string_map},
    names,
};

const TLS_SECRET: &str = "kubernetes.io/tls";

#[derive(Debug, Default)]
pub struct TlsPlan {
    pub manifests: Vec<Manifest>,
    /// While there is any, the pods are left as they are.
    pub blockers: Vec<(Role, TlsBlocker)>,
    pub mounts: Vec<Mount>,
    /// The digest of all that the mounts hold.
    pub digest: Option<String>,
    /// PEM text by which the pods' API can be verified.
    pub api_trust: Option<String>,
    /// When the next certificate of our own falls due.
    pub renewal: Option<OffsetDateTime>,
}

#[derive(Debug)]
pub struct Mount {
    pub volume: Volume,
    pub path: String,
}

/// All that a decision about TLS rests on.
#[derive(Clone, Copy)]
pub struct TlsContext<'a> {
    pub cluster: &'a ObjectId,
    pub spec: &'a ClusterSpec,
    pub domain: &'a str,
    pub snapshot: &'a Snapshot,
    pub now: OffsetDateTime,
}

#[derive(Default)]
pub struct Certificates {
    /// What was signed and has not been seen stored yet, by Secret. Signing anew on each turn would never settle.
    drafts: BTreeMap<String, (String, Data)>,
    /// The operator's current certificate, with that of the CA which signed it.
    identity: Option<(String, Arc<Identity>)>,
    /// The operator's certificates by the digest of pods' own. Pods that run when the CA is replaced trust only the old one.
    identities: BTreeMap<String, Arc<Identity>>,
}

/// The Secrets and ConfigMaps that TLS may have made for a Cluster.
pub fn data_objects(cluster: &str) -> impl Iterator<Item = (Kind, String)> {
    let of_role = |role: Role| [(Kind::Secret, role.secret(cluster)), (Kind::ConfigMap, role.ca_config_map(cluster))];
    Role::ALL.into_iter().flat_map(of_role).chain([(Kind::Secret, names::signer(cluster))])
}

/// The object and the key from which a Cluster's pods get the `clientTLS` file at `path`.
pub fn client_tls_source(cluster: &str, path: &str) -> Option<(Kind, String, &'static str)> {
    let role = Role::Client;
    if path == role.ca_file() {
        return Some((Kind::ConfigMap, role.ca_config_map(cluster), CA));
    }
    let key = [CERTIFICATE, KEY].into_iter().find(|key| path == format!("{}/{key}", role.folder()))?;
    Some((Kind::Secret, role.secret(cluster), key))
}

/// The users' objects that a Cluster's TLS blocks name.
pub fn references(spec: &ClusterSpec) -> impl Iterator<Item = (Kind, String)> {
    let named =
        Role::used(spec).flat_map(|(_, tls)| [(Kind::ConfigMap, tls.bundle()), (Kind::Issuer, plain_issuer(tls))]);
    named.filter_map(|(kind, name)| Some((kind, name?.to_owned())))
}

/// The name of the issuer, if it is of the one kind whose readiness the operator can see.
fn plain_issuer(tls: &ClusterTls) -> Option<&str> {
    tls.issuer().and_then(|[group, kind, name]| (group == "cert-manager.io" && kind == "Issuer").then_some(name))
}

fn trust(secret: &Data) -> String {
    format!("{}\n{}", text(secret, CERTIFICATE), text(secret, CA))
}

impl<'a> TlsContext<'a> {
    fn data_object(&self, kind: Kind, name: &str) -> Option<(&'a Meta, &'a Data)> {
        match self.snapshot.data_object(&ObjectKey::new(kind, self.cluster.key.namespace.clone(), name)) {
            DataObject::Found(meta, data) => Some((meta, data)),
            _ => None,
        }
    }

    fn is_ours(&self, meta: &Meta) -> bool {
        may_write(self.cluster, meta) || meta.annotations.get(names::CLUSTER_UID) == Some(&self.cluster.uid)
    }

    fn own_secret(&self, name: &str) -> Option<(&'a Meta, &'a Data)> {
        self.data_object(Kind::Secret, name).filter(|(meta, _)| self.is_ours(meta))
    }

    /// What a pod that starts now would show. A restarted container may be ahead of its pod's template.
    pub fn api_trust(&self) -> String {
        self.own_secret(&Role::Api.secret(&self.cluster.key.name)).map(|(_, data)| trust(data)).unwrap_or_default()
    }

    pub fn trust_in(&self, secret: &str) -> String {
        self.data_object(Kind::Secret, secret).map(|(_, data)| trust(data)).unwrap_or_default()
    }

    fn bundle(&self, tls: &ClusterTls) -> Result<String, BundleError> {
        let Some(name) = tls.bundle() else { return Ok(String::new()) };
        let kind = Kind::ConfigMap;
        let (_, data) =
            self.data_object(kind, name).ok_or_else(|| BundleError::Missing(ReadError::not_found(kind, name)))?;
        let missing_key =
            || BundleError::Missing(ReadError::MissingKey { kind, name: name.into(), key: CA.to_owned() });
        authority::bundle(data.get(CA).ok_or_else(missing_key)?)
            .map_err(|problem| BundleError::Content { config_map: name.to_owned(), problem })
    }

    /// Asks cert-manager for a certificate, and returns its Secret once it is there.
    fn issued(
        &self,
        role: Role,
        tls: &ClusterTls,
        issuer: [&str; 3],
        plan: &mut TlsPlan,
    ) -> Result<&'a Data, TlsBlocker> {
        let ObjectKey { namespace, name: cluster, .. } = &self.cluster.key;
        if let Some(reason) = self.snapshot.unavailable(Kind::Certificate, namespace) {
            return Err(TlsBlocker::CertManagerMissing(reason));
        }
        let name = role.secret(cluster);
        let secret = self.data_object(Kind::Secret, &name);
        let certificate = self.snapshot.namespace(namespace).certificates.get(name.as_str());
        // cert-manager would overwrite it. One that it made for an earlier Cluster of this name may go.
        let is_a_strangers = |meta: &Meta| !self.is_ours(meta) && meta.annotations.get(names::CLUSTER_UID).is_none();
        if secret.is_some_and(|(meta, _)| is_a_strangers(meta)) && !certificate.is_some_and(|it| self.is_ours(&it.meta))
        {
            return Err(TlsBlocker::NameTaken(name));
        }
        let subject = role.subject(&self.cluster.key, tls, self.domain, "*");
        let request = digest(json!([issuer, subject]).to_string(), 16);
        plan.manifests.push(issued::certificate(self.cluster, role, issuer, &subject, &request));

        let is_current = |meta: &Meta| meta.annotations.get(names::ISSUED_FOR) == Some(&request) && self.is_ours(meta);
        let certificate = certificate.filter(|it| is_current(&it.meta)).and_then(|it| it.content.as_ref().ok());
        let is_whole = |data: &Data| [CERTIFICATE, KEY].iter().all(|key| !text(data, key).is_empty());
        let secret = secret.filter(|(meta, data)| is_current(meta) && is_whole(data));
        let Some((meta, data)) = secret.filter(|_| certificate.is_some_and(|it| it.0.is_none())) else {
            return Err(self.why_not_issued(tls, issuer, name, certificate.and_then(|it| it.0.as_deref())));
        };
        if may_write(self.cluster, meta) {
            // cert-manager leaves its Secrets behind, so the Cluster becomes the owner.
            let owned = Secret {
                metadata: metadata(self.cluster, name),
                type_: Some(TLS_SECRET.to_owned()),
                ..Secret::default()
            };
            plan.manifests.push(Manifest::new(Kind::Secret, &owned));
        }
        Ok(data)
    }

    fn why_not_issued(
        &self,
        tls: &ClusterTls,
        [_, kind, issuer]: [&str; 3],
        certificate: String,
        state: Option<&str>,
    ) -> TlsBlocker {
        let issuers = &self.snapshot.namespace(&self.cluster.key.namespace).issuers;
        match plain_issuer(tls).map(|name| issuers.get(name).map(|it| it.content.as_ref())) {
            Some(None) => TlsBlocker::IssuerNotFound(ReadError::not_found(Kind::Issuer, issuer)),
            Some(Some(Ok(IssuerInfo(Some(reason))))) => {
                TlsBlocker::IssuerNotReady { name: issuer.to_owned(), reason: reason.clone() }
            }
            _ => {
                let state = state.unwrap_or("it is being requested").to_owned();
                Progress::AwaitingIssuer { kind: kind.to_owned(), issuer: issuer.to_owned(), certificate, state }.into()
            }
        }
    }

    fn certificate_volume(&self, role: Role, tls: &ClusterTls) -> Volume {
        let volume = Volume { name: role.volume().to_owned(), ..Volume::default() };
        // With the CSI driver no pod mounts the Secret. It only shows the CA, and when to renew.
        if let Some(issuer) = tls.issuer().filter(|_| tls.use_csi_driver) {
            return Volume { csi: Some(issued::csi_volume(self.cluster, role, tls, issuer, self.domain)), ..volume };
        }
        let secret = SecretProjection { name: role.secret(&self.cluster.key.name), ..SecretProjection::default() };
        let sources = vec![VolumeProjection { secret: Some(secret), ..VolumeProjection::default() }];
        Volume {
            projected: Some(ProjectedVolumeSource { default_mode: Some(0o440), sources: Some(sources) }),
            ..volume
        }
    }

    /// Adds the ConfigMap with the CAs of the other side.
    fn mount_cas(&self, role: Role, cas: &str, plan: &mut TlsPlan) {
        let name = role.ca_config_map(&self.cluster.key.name);
        let source = ConfigMapVolumeSource { name: name.clone(), ..ConfigMapVolumeSource::default() };
        let volume = Volume { name: role.ca_volume().to_owned(), config_map: Some(source), ..Volume::default() };
        plan.mounts.push(Mount { volume, path: role.ca_folder() });
        let config_map = ConfigMap {
            metadata: metadata(self.cluster, name),
            data: Some(string_map([(CA, cas)])),
            ..ConfigMap::default()
        };
        plan.manifests.push(Manifest::new(Kind::ConfigMap, &config_map));
    }

    fn own_secret_manifest(&self, name: &str, request: &str, data: &Data) -> Manifest {
        // The other issuer's name makes cert-manager replace the Secret, if the Cluster turns to cert-manager.
        let annotations = string_map([(names::ISSUED_FOR, request), ("cert-manager.io/issuer-name", MANAGER)]);
        let secret = Secret {
            metadata: decorated(metadata(self.cluster, name.to_owned()), BTreeMap::new(), annotations),
            type_: Some(TLS_SECRET.to_owned()),
            data: Some(data.0.iter().map(|(key, value)| (key.clone(), ByteString(value.to_vec()))).collect()),
            ..Secret::default()
        };
        Manifest::new(Kind::Secret, &secret)
    }
}

impl Certificates {
    pub fn plan(&mut self, context: TlsContext<'_>) -> TlsPlan {
        let mut plan = TlsPlan::default();
        let cluster = &*context.cluster.key.name;
        let needs_signer = Role::used(context.spec).any(|(role, tls)| role == Role::Api || tls.issuer().is_none());
        let signer = needs_signer.then(|| {
            self.sign(context, names::signer(cluster), "signer", &mut plan, |old| {
                authority::new_signer(cluster, old, context.now)
            })
        });
        let signer = signer.unwrap_or_else(|| Err(Progress::WritingSecret(names::signer(cluster)).into()));
        let mut contents = Vec::new();
        for (role, tls) in Role::used(context.spec) {
            match self.plan_role(context, role, tls, &signer, &mut plan) {
                Ok(mounted) => contents.extend(mounted),
                Err(blocker) => plan.blockers.push((role, blocker)),
            }
        }
        plan.digest = (!contents.is_empty()).then(|| digest(contents.join("\n"), 16));
        plan
    }

    /// Returns the certificate and the CAs that the pods get.
    fn plan_role(
        &mut self,
        context: TlsContext<'_>,
        role: Role,
        tls: &ClusterTls,
        signer: &Result<&Data, TlsBlocker>,
        plan: &mut TlsPlan,
    ) -> Result<[String; 2], TlsBlocker> {
        // The certificate is asked for even while the bundle is wrong.
        let secret = match tls.issuer() {
            Some(issuer) => context.issued(role, tls, issuer, plan),
            None => signer.clone().and_then(|signer| self.self_signed(context, role, tls, signer, plan)),
        };
        let bundle = context.bundle(tls)?;
        let secret = secret?;
        let own_ca = if role == Role::Api { text(signer.clone()?, CERTIFICATE) } else { "" };
        plan.mounts.push(Mount { volume: context.certificate_volume(role, tls), path: role.folder().to_owned() });
        let cas = format!("{own_ca}{bundle}");
        if !cas.is_empty() {
            context.mount_cas(role, &cas, plan);
        }
        if role == Role::Api {
            // A later pod may get its certificate from a CA that the Secret does not name.
            plan.api_trust = Some(trust(secret) + if tls.use_csi_driver { &bundle } else { "" });
        }
        Ok([text(secret, CERTIFICATE).to_owned(), cas])
    }

    fn self_signed<'a>(
        &mut self,
        context: TlsContext<'a>,
        role: Role,
        tls: &ClusterTls,
        signer: &Data,
        plan: &mut TlsPlan,
    ) -> Result<&'a Data, TlsBlocker> {
        let cluster = &context.cluster.key;
        let name = role.secret(&cluster.name);
        if context.snapshot.namespace(&cluster.namespace).certificates.contains_key(name.as_str()) {
            return Err(Progress::RemovingCertificate(name).into());
        }
        let subject = role.subject(cluster, tls, context.domain, "*");
        let request = digest(json!([text(signer, CERTIFICATE), subject]).to_string(), 16);
        self.sign(context, name, &request, plan, |_| authority::sign(signer, &subject, context.now, LEAF_LIFE))
    }

    /// Returns the stored Secret, if it is sound. Otherwise `make` draws one up, and is given the old one.
    fn sign<'a>(
        &mut self,
        context: TlsContext<'a>,
        name: String,
        request: &str,
        plan: &mut TlsPlan,
        make: impl FnOnce(Option<&Data>) -> Result<Data, rcgen::Error>,
    ) -> Result<&'a Data, TlsBlocker> {
        let renewal =
            |issued_for: &str, data| authority::renewal(data).filter(|due| issued_for == request && *due > context.now);
        let stored = context.own_secret(&name);
        let draft = self.drafts.remove(&name);
        if let Some((meta, data)) = stored
            && let Some(due) = renewal(meta.annotations.get(names::ISSUED_FOR).unwrap_or_default(), data)
        {
            plan.renewal = plan.renewal.into_iter().chain([due]).min();
            plan.manifests.push(context.own_secret_manifest(&name, request, data));
            return Ok(data);
        }
        let draft = match &draft {
            Some((issued_for, data)) if renewal(issued_for, data).is_some() => data.clone(),
            _ => make(stored.map(|(_, data)| data))?,
        };
        plan.manifests.push(context.own_secret_manifest(&name, request, &draft));
        self.drafts.insert(name.clone(), (request.to_owned(), draft));
        Err(Progress::WritingSecret(name).into())
    }

    /// The operator's certificate for pods with each of these digests. It outlasts `api.tls` while such a pod does.
    pub fn identities(
        &mut self,
        context: TlsContext<'_>,
        digests: &BTreeSet<&str>,
    ) -> &BTreeMap<String, Arc<Identity>> {
        if let Some((_, signer)) = context.own_secret(&names::signer(&context.cluster.key.name))
            && self.identity.as_ref().is_none_or(|(ca, _)| ca != text(signer, CERTIFICATE))
            && let Ok(identity) = authority::operator_identity(signer, context.now)
        {
            self.identity = Some((text(signer, CERTIFICATE).to_owned(), identity.into()));
        }
        self.identities.retain(|digest, _| digests.contains(digest.as_str()));
        if let Some((_, identity)) = &self.identity {
            for digest in digests {
                self.identities.entry((*digest).to_owned()).or_insert_with(|| Arc::clone(identity));
            }
        }
        &self.identities
    }
}

#[cfg(test)]
mod tests;
