//! The fields that we read of Kubernetes's kinds. Decoders for the whole types would add a megabyte of code.

use std::collections::BTreeMap;

use serde::{Deserialize, de::IgnoredAny};

macro_rules! partial {
    ($($name:ident { $($(#[$attribute:meta])? $field:ident: $type:ty,)* })*) => {$(
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        pub struct $name {
            $($(#[$attribute])? pub $field: $type,)*
        }
    )*};
}

partial! {
    ServiceSpec {
        ports: Vec<super::ServicePort>,
    }
    StatefulSetSpec {
        replicas: Option<i32>,
        pod_management_policy: String,
        template: PodTemplate,
    }
    StatefulSetStatus {
        observed_generation: Option<i64>,
        replicas: i32,
        ready_replicas: i32,
        updated_replicas: i32,
        current_revision: String,
        update_revision: String,
    }
    PodTemplate {
        metadata: TemplateMeta,
        spec: PodSpec,
    }
    TemplateMeta {
        annotations: BTreeMap<String, String>,
    }
    PodSpec {
        containers: Vec<Container>,
        volumes: Vec<Volume>,
    }
    Volume {
        name: String,
    }
    Container {
        name: String,
        image: String,
        ports: Vec<ContainerPort>,
    }
    ContainerPort {
        name: Option<String>,
        container_port: u16,
    }
    PodStatus {
        #[serde(rename = "podIP")]
        pod_ip: String,
        conditions: Vec<PodCondition>,
        container_statuses: Vec<ContainerStatus>,
    }
    PodCondition {
        #[serde(rename = "type")]
        type_: String,
        reason: Option<String>,
    }
    ContainerStatus {
        name: String,
        restart_count: i32,
        state: ContainerState,
        last_state: ContainerState,
    }
    ContainerState {
        running: Option<IgnoredAny>,
        waiting: Waiting,
        terminated: Option<Terminated>,
    }
    Waiting {
        reason: Option<String>,
    }
    Terminated {
        exit_code: i32,
        reason: String,
    }
}
