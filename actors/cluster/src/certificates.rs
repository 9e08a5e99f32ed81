//! Decides what a Cluster's TLS blocks call for: objects, volumes, and what is still missing. No I/O.
//!
//! The collector reads its certificates only at start, so their digest goes into the pod template,
//! and Kubernetes replaces the pods one at a time. It is taken from stored Secrets alone.

mod authority;
mod issued;
mod role;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use fleet_collector::Identity;
use fleet_resources::{
    Kind, MANAGER, ObjectId, ObjectKey,
    cluster::{ClusterSpec, ClusterTls},
    text::digest,
};
use fleet_watcher::{Data, Document, Meta, Snapshot};
use k8s_openapi::ByteString;
use serde_json::{Value, json};
use time::OffsetDateTime;

use self::authority::{CA, CERTIFICATE, KEY, LEAF_LIFE, Signed, text};
pub use self::role::Role;
use crate::{
    manifests::{Manifest, manifest},
    names, workload,
};

/// The digest of what a certificate was asked to be.
const ISSUED_FOR: &str = "operator.gnmic.dev/issued-for";
const TLS_SECRET: &str = "kubernetes.io/tls";
/// The reason that needs nobody's help.
pub const ISSUING: &str = "Issuing";

/// A condition's reason and message.
pub type Lack = (&'static str, String);

#[derive(Debug, Default)]
pub struct Provision {
    pub manifests: Vec<Manifest>,
    /// While there is any, the pods are left as they are.
    pub lacks: Vec<Lack>,
    pub mounts: Vec<Mount>,
    /// Of all that the mounts hold.
    pub digest: Option<String>,
    /// PEM text by which the pods' API can be verified.
    pub api_trust: Option<String>,
    /// When the next certificate of our own falls due.
    pub renewal: Option<OffsetDateTime>,
}

#[derive(Debug)]
pub struct Mount {
    pub name: &'static str,
    pub path: String,
    pub source: Value,
}

/// All that a decision rests on.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub cluster: &'a ObjectId,
    pub spec: &'a ClusterSpec,
    pub domain: &'a str,
    pub snapshot: &'a Snapshot,
    pub now: OffsetDateTime,
}

#[derive(Default)]
pub struct Certificates {
    /// Signed and not yet seen stored, by Secret. Signing anew on each turn would never settle.
    drafts: BTreeMap<String, (String, Data)>,
    /// With the certificate of the CA that signed it.
    identity: Option<(String, Arc<Identity>)>,
    /// By the digest of pods' certificates. Those that run when the CA is replaced trust only the old one.
    identities: BTreeMap<String, Arc<Identity>>,
}

/// The Secrets and ConfigMaps that TLS may have made for a Cluster.
pub fn documents(cluster: &str) -> impl Iterator<Item = (Kind, String)> {
    let of_role = |role: Role| [(Kind::Secret, role.secret(cluster)), (Kind::ConfigMap, role.ca_config_map(cluster))];
    Role::ALL.into_iter().flat_map(of_role).chain([(Kind::Secret, names::signer(cluster))])
}

/// The users' objects that a Cluster's TLS blocks name.
pub fn references(spec: &ClusterSpec) -> impl Iterator<Item = (Kind, String)> {
    let named =
        Role::used(spec).flat_map(|(_, tls)| [(Kind::ConfigMap, tls.bundle()), (Kind::Issuer, plain_issuer(tls))]);
    named.filter_map(|(kind, name)| Some((kind, name?.to_owned())))
}

fn plain_issuer(tls: &ClusterTls) -> Option<&str> {
    tls.issuer().and_then(|[group, kind, name]| ((group, kind) == ("cert-manager.io", "Issuer")).then_some(name))
}

fn trust(secret: &Data) -> String {
    format!("{}\n{}", text(secret, CERTIFICATE), text(secret, CA))
}

impl<'a> Scene<'a> {
    fn document(&self, kind: Kind, name: &str) -> Option<(&'a Meta, &'a Data)> {
        match self.snapshot.document(&ObjectKey::new(kind, self.cluster.key.namespace.clone(), name)) {
            Document::Found(meta, data) => Some((meta, data)),
            _ => None,
        }
    }

    fn is_ours(&self, meta: &Meta) -> bool {
        workload::belongs_to(self.cluster, meta) || meta.annotations.get(names::CLUSTER_UID) == Some(&self.cluster.uid)
    }

    fn own_secret(&self, name: &str) -> Option<(&'a Meta, &'a Data)> {
        self.document(Kind::Secret, name).filter(|(meta, _)| self.is_ours(meta))
    }

    /// What a pod that starts now would show. A restarted container may be ahead of its pod's template.
    pub fn api_trust(&self) -> String {
        self.own_secret(&Role::Api.secret(&self.cluster.key.name)).map(|(_, data)| trust(data)).unwrap_or_default()
    }

    pub fn trust_in(&self, secret: &str) -> String {
        self.document(Kind::Secret, secret).map(|(_, data)| trust(data)).unwrap_or_default()
    }

    fn bundle(&self, tls: &ClusterTls) -> Result<String, Lack> {
        let Some(name) = tls.bundle() else { return Ok(String::new()) };
        let lack = |problem| ("BundleInvalid", format!("bundleRef: {problem}"));
        let (_, data) = self.document(Kind::ConfigMap, name).ok_or_else(|| lack(Kind::ConfigMap.not_found(name)))?;
        let pem = data.0.get(CA).ok_or_else(|| lack(format!("ConfigMap \"{name}\" has no key \"{CA}\"")))?;
        authority::bundle(pem).map_err(|problem| lack(format!("key \"{CA}\" of ConfigMap \"{name}\": {problem}")))
    }

    fn issued(&self, role: Role, tls: &ClusterTls, issuer: [&str; 3], out: &mut Provision) -> Result<&'a Data, Lack> {
        let ObjectKey { namespace, name: cluster, .. } = &self.cluster.key;
        if let Some(reason) = self.snapshot.unavailable(Kind::Certificate, namespace) {
            return Err(("CertManagerMissing", format!("issuerRef needs cert-manager: {reason}")));
        }
        let (name, subject) = (role.secret(cluster), role.subject(&self.cluster.key, tls, self.domain, "*"));
        let (secret, objects) = (self.document(Kind::Secret, &name), self.snapshot.namespace(namespace));
        // cert-manager would overwrite it. One that it made for an earlier Cluster of this name may go.
        let is_strange = |meta: &Meta| !self.is_ours(meta) && meta.annotations.get(names::CLUSTER_UID).is_none();
        let was_asked_for = objects.meta(Kind::Certificate, &name).is_some_and(|certificate| self.is_ours(certificate));
        if secret.is_some_and(|(meta, _)| is_strange(meta)) && !was_asked_for {
            return Err(("NameTaken", format!("Secret \"{name}\" exists and does not belong to this Cluster")));
        }
        let request = digest(json!([issuer, subject]).to_string(), 16);
        out.manifests.push(issued::certificate(self.cluster, role, issuer, &subject, &request));

        let is_current = |meta: &Meta| meta.annotations.get(ISSUED_FOR) == Some(&request) && self.is_ours(meta);
        let certificate = objects.certificates.get(name.as_str()).filter(|it| is_current(&it.meta));
        let delay = certificate.and_then(|it| it.content.as_ref().ok()).map(|info| info.0.as_deref());
        let whole = |data: &Data| [CERTIFICATE, KEY].iter().all(|key| !text(data, key).is_empty());
        if let (Some(None), Some((meta, data))) = (delay, secret.filter(|(meta, data)| is_current(meta) && whole(data)))
        {
            if workload::belongs_to(self.cluster, meta) {
                // cert-manager leaves its Secrets behind, so the Cluster becomes the owner.
                out.manifests.push(manifest(self.cluster, Kind::Secret, name, json!({"type": TLS_SECRET})));
            }
            return Ok(data);
        }
        Err(match plain_issuer(tls).map(|name| (name, objects.issuers.get(name).map(|it| it.content.as_ref()))) {
            Some((name, None)) => ("IssuerNotFound", format!("issuerRef: {}", Kind::Issuer.not_found(name))),
            Some((name, Some(Ok(fleet_watcher::IssuerInfo(Some(reason)))))) => {
                ("IssuerNotReady", format!("issuerRef: Issuer \"{name}\" is not ready: {reason}"))
            }
            _ => {
                let ([_, kind, issuer], state) = (issuer, delay.flatten().unwrap_or("it is being requested"));
                (ISSUING, format!("{kind} \"{issuer}\" has not issued Certificate \"{name}\": {state}"))
            }
        })
    }
}

impl Certificates {
    pub fn provide(&mut self, scene: Scene<'_>) -> Provision {
        let (mut out, mut contents) = (Provision::default(), Vec::new());
        let (cluster, name) = (scene.cluster, &*scene.cluster.key.name);
        let needs_signer = Role::used(scene.spec).any(|(role, tls)| role == Role::Api || tls.issuer().is_none());
        let signer = needs_signer.then(|| {
            self.sign(scene, names::signer(name), "signer", &mut out, |old| authority::new_signer(name, old, scene.now))
        });
        let signer = signer.unwrap_or(Err((ISSUING, String::new())));
        for (role, tls) in Role::used(scene.spec) {
            let secret = match tls.issuer() {
                Some(issuer) => scene.issued(role, tls, issuer, &mut out),
                None => signer.clone().and_then(|signer| self.self_signed(scene, role, tls, signer, &mut out)),
            };
            let own_ca = if role == Role::Api { signer.clone().map(|it| text(it, CERTIFICATE)) } else { Ok("") };
            let (secret, bundle, own_ca) = match scene.bundle(tls).and_then(|bundle| Ok((secret?, bundle, own_ca?))) {
                Ok(parts) => parts,
                Err((reason, message)) => {
                    out.lacks.push((reason, format!("{}: {message}", role.field())));
                    continue;
                }
            };
            // With the CSI driver no pod mounts the Secret. It shows the CA, and when to renew.
            let source = match tls.issuer().filter(|_| tls.use_csi_driver) {
                Some(issuer) => issued::csi_volume(cluster, role, tls, issuer, scene.domain),
                None => {
                    json!({"projected": {"defaultMode": 0o440, "sources": [{"secret": {"name": role.secret(name)}}]}})
                }
            };
            out.mounts.push(Mount { name: role.volume(), path: role.folder().to_owned(), source });
            let cas = format!("{own_ca}{bundle}");
            if !cas.is_empty() {
                let (config_map, body) = (role.ca_config_map(name), json!({"data": {CA: cas}}));
                let source = json!({"configMap": {"name": config_map}});
                out.mounts.push(Mount { name: role.ca_volume(), path: role.ca_folder(), source });
                out.manifests.push(manifest(cluster, Kind::ConfigMap, config_map, body));
            }
            if role == Role::Api {
                // A later pod may get its certificate from a CA that the Secret does not name.
                out.api_trust = Some(trust(secret) + if tls.use_csi_driver { &bundle } else { "" });
            }
            contents.extend([text(secret, CERTIFICATE).to_owned(), cas]);
        }
        out.digest = (!contents.is_empty()).then(|| digest(contents.join("\n"), 16));
        out
    }

    fn self_signed<'a>(
        &mut self,
        scene: Scene<'a>,
        role: Role,
        tls: &ClusterTls,
        signer: &Data,
        out: &mut Provision,
    ) -> Result<&'a Data, Lack> {
        let (key, name) = (&scene.cluster.key, role.secret(&scene.cluster.key.name));
        if scene.snapshot.namespace(&key.namespace).certificates.contains_key(name.as_str()) {
            return Err((ISSUING, format!("Certificate \"{name}\" must go first")));
        }
        let subject = role.subject(key, tls, scene.domain, "*");
        let request = digest(json!([text(signer, CERTIFICATE), subject]).to_string(), 16);
        self.sign(scene, name, &request, out, |_| authority::sign(signer, &subject, scene.now, LEAF_LIFE))
    }

    /// The stored Secret, if it is sound. Otherwise one is drawn up, from the old one if need be.
    fn sign<'a>(
        &mut self,
        scene: Scene<'a>,
        name: String,
        request: &str,
        out: &mut Provision,
        make: impl FnOnce(Option<&Data>) -> Signed<Data>,
    ) -> Result<&'a Data, Lack> {
        let due =
            |issued_for: &str, data| authority::renewal(data).filter(|due| issued_for == request && *due > scene.now);
        let secret = |data: &Data| {
            let data: BTreeMap<_, _> = data.0.iter().map(|(key, value)| (key, ByteString(value.to_vec()))).collect();
            // The other issuer's name makes cert-manager replace it, if the Cluster turns to that.
            let annotations = json!({ISSUED_FOR: request, "cert-manager.io/issuer-name": MANAGER});
            let body = json!({"metadata": {"annotations": annotations}, "type": TLS_SECRET, "data": data});
            manifest(scene.cluster, Kind::Secret, name.clone(), body)
        };
        let (stored, draft) = (scene.own_secret(&name), self.drafts.remove(&name));
        if let Some((meta, data)) = stored
            && let Some(due) = due(meta.annotations.get(ISSUED_FOR).unwrap_or_default(), data)
        {
            out.renewal = out.renewal.into_iter().chain([due]).min();
            out.manifests.push(secret(data));
            return Ok(data);
        }
        let draft = match &draft {
            Some((issued_for, data)) if due(issued_for, data).is_some() => data.clone(),
            _ => make(stored.map(|(_, data)| data)).map_err(|error| ("SigningFailed", error.to_string()))?,
        };
        out.manifests.push(secret(&draft));
        let lack = (ISSUING, format!("Secret \"{name}\" is being written"));
        self.drafts.insert(name, (request.to_owned(), draft));
        Err(lack)
    }

    /// The operator's certificate for pods with each of these digests. It outlasts `api.tls` while a pod does.
    pub fn identities(&mut self, scene: Scene<'_>, digests: &BTreeSet<&str>) -> &BTreeMap<String, Arc<Identity>> {
        if let Some((_, signer)) = scene.own_secret(&names::signer(&scene.cluster.key.name))
            && self.identity.as_ref().is_none_or(|(ca, _)| ca != text(signer, CERTIFICATE))
            && let Ok(identity) = authority::operator_identity(signer, scene.now)
        {
            self.identity = Some((text(signer, CERTIFICATE).to_owned(), identity.into()));
        }
        self.identities.retain(|digest, _| digests.contains(digest.as_str()));
        for ((_, identity), digest) in self.identity.iter().cycle().zip(digests) {
            self.identities.entry((*digest).to_owned()).or_insert_with(|| Arc::clone(identity));
        }
        &self.identities
    }
}

#[cfg(test)]
mod tests;
