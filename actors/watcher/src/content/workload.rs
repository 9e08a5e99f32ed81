//! What is kept of the collectors' StatefulSets and pods. Whole objects would be mostly of no use, and large.

use std::{collections::BTreeMap, net::IpAddr};

use fleet_resources::Kind;
use k8s_openapi::{
    api::{
        apps::v1::{StatefulSetSpec, StatefulSetStatus},
        core::v1::{Container, ContainerStateTerminated, ContainerStatus, PodSpec, PodStatus},
    },
    apimachinery::pkg::api::resource::Quantity,
};

use super::{Content, decode};
use crate::{Raw, Unreadable};

#[derive(Debug, Default, PartialEq)]
pub struct StatefulSetInfo {
    pub replicas: i32,
    pub pod_management_policy: Option<String>,
    /// Whether it has settings of the strategy `RollingUpdate`, which no other strategy may have.
    pub has_rolling_update: bool,
    pub has_readiness_gate: bool,
    pub template_annotations: BTreeMap<String, String>,
    /// The template's images, by container.
    pub images: BTreeMap<String, String>,
    pub status: StatefulSetStatus,
}

impl Content for StatefulSetInfo {
    const KIND: Kind = Kind::StatefulSet;

    fn decode(raw: &Raw) -> Result<Self, Unreadable> {
        let spec: StatefulSetSpec = decode("spec", raw.spec.as_deref())?;
        let pod = spec.template.spec.unwrap_or_default();
        Ok(Self {
            replicas: spec.replicas.unwrap_or(1),
            pod_management_policy: spec.pod_management_policy,
            has_rolling_update: spec.update_strategy.is_some_and(|strategy| strategy.rolling_update.is_some()),
            has_readiness_gate: pod.readiness_gates.is_some(),
            template_annotations: spec.template.metadata.and_then(|metadata| metadata.annotations).unwrap_or_default(),
            images: pod
                .containers
                .into_iter()
                .map(|container| (container.name, container.image.unwrap_or_default()))
                .collect(),
            status: decode("status", raw.status.as_deref())?,
        })
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct PodInfo {
    pub ip: Option<IpAddr>,
    pub terminating: bool,
    /// The scheduler's reason, while the pod has no node.
    pub unscheduled: Option<String>,
    /// The readiness gates whose conditions are not true.
    pub closed_gates: Vec<String>,
    pub volumes: Vec<String>,
    pub containers: BTreeMap<String, ContainerInfo>,
}

#[derive(Debug, Default, PartialEq)]
pub struct ContainerInfo {
    pub image: String,
    /// The named ports.
    pub ports: BTreeMap<String, u16>,
    pub limits: BTreeMap<String, Quantity>,
    pub running: bool,
    /// Kubernetes's reason why it does not run, such as `ImagePullBackOff`.
    pub waiting: Option<String>,
    pub restarts: i32,
    /// How the last of its processes that has ended did so.
    pub last_exit: Option<ContainerStateTerminated>,
}

impl Content for PodInfo {
    const KIND: Kind = Kind::Pod;

    fn decode(raw: &Raw) -> Result<Self, Unreadable> {
        let spec: PodSpec = decode("spec", raw.spec.as_deref())?;
        let status: PodStatus = decode("status", raw.status.as_deref())?;
        let statuses = status.container_statuses.unwrap_or_default();
        let containers = spec.containers.into_iter().map(|container| {
            let status = statuses.iter().find(|status| status.name == container.name);
            (container.name.clone(), ContainerInfo::new(container, status.cloned().unwrap_or_default()))
        });
        let conditions = status.conditions.unwrap_or_default();
        let condition = |type_: &str| conditions.iter().find(|condition| condition.type_ == type_);
        let gates = spec.readiness_gates.into_iter().flatten().map(|gate| gate.condition_type);
        Ok(Self {
            ip: status.pod_ip.and_then(|ip| ip.parse().ok()),
            terminating: raw.metadata.deletion_timestamp.is_some(),
            unscheduled: condition("PodScheduled").and_then(|condition| condition.reason.clone()),
            closed_gates: gates.filter(|gate| condition(gate).is_none_or(|it| it.status != "True")).collect(),
            volumes: spec.volumes.into_iter().flatten().map(|volume| volume.name).collect(),
            containers: containers.collect(),
        })
    }
}

impl ContainerInfo {
    fn new(container: Container, status: ContainerStatus) -> Self {
        let ports = container.ports.into_iter().flatten();
        let state = status.state.unwrap_or_default();
        Self {
            image: container.image.unwrap_or_default(),
            ports: ports.filter_map(|port| Some((port.name?, port.container_port.try_into().ok()?))).collect(),
            limits: container.resources.and_then(|resources| resources.limits).unwrap_or_default(),
            running: state.running.is_some(),
            waiting: state.waiting.and_then(|waiting| waiting.reason),
            restarts: status.restart_count,
            last_exit: state.terminated.or(status.last_state.and_then(|last| last.terminated)),
        }
    }
}
