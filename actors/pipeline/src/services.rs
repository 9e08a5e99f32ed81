//! From an Output's `serviceRef` and `serviceSelector` to the address that it sends to.

use fleet_model::config::Plugin;
use fleet_resources::{
    LabelSelector,
    output::{OutputSpec, OutputType, ServiceRef, ServiceSelector},
};
use fleet_watcher::{Object, Reader, ServiceInfo};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use crate::problem::{Locate, Problem, ServiceProblem};

/// Overwrites the address in `plugin`, if the Output refers to Services.
pub fn set_address(
    reader: &mut Reader<'_>,
    spec: &OutputSpec,
    domain: &str,
    plugin: &mut Plugin,
) -> Result<(), Problem> {
    if spec.service_ref.is_none() && spec.service_selector.is_none() {
        return Ok(());
    }
    let format = AddressFormat::of(spec, domain).ok_or_else(|| ServiceProblem::NotForType.in_field("type"))?;
    let mut addresses = Vec::new();
    if let Some(reference) = &spec.service_ref {
        addresses.push(format.referenced(reader, reference).map_err(|problem| problem.in_field("serviceRef"))?);
    }
    for address in spec.service_selector.iter().flat_map(|selector| format.selected(reader, selector)) {
        if !addresses.contains(&address) {
            addresses.push(address);
        }
    }
    match addresses.len() {
        0 => Err(ServiceProblem::NoMatch.in_field("serviceSelector")),
        found @ 2.. if !format.takes_list => Err(ServiceProblem::TooMany(found).in_field("serviceSelector")),
        _ => {
            plugin.set(format.key, addresses.join(","));
            Ok(())
        }
    }
}

/// How one type of Output takes its address.
struct AddressFormat<'a> {
    key: &'static str,
    scheme: &'static str,
    takes_list: bool,
    domain: &'a str,
}

impl<'a> AddressFormat<'a> {
    fn of(spec: &OutputSpec, domain: &'a str) -> Option<Self> {
        let http = if spec.config.get("tls").is_some_and(|tls| !tls.is_null()) { "https://" } else { "http://" };
        let (key, scheme) = match spec.type_ {
            OutputType::Nats | OutputType::Jetstream => ("address", "nats://"),
            OutputType::Kafka | OutputType::Clickhouse => ("address", ""),
            OutputType::Otlp if spec.config.get("protocol").is_some_and(|protocol| protocol == "http") => {
                ("endpoint", http)
            }
            OutputType::Otlp => ("endpoint", ""),
            OutputType::PrometheusWrite | OutputType::Influxdb => ("url", http),
            OutputType::Prometheus | OutputType::File | OutputType::Tcp | OutputType::Udp => return None,
        };
        let takes_list = matches!(spec.type_, OutputType::Nats | OutputType::Jetstream | OutputType::Kafka);
        Some(Self { key, scheme, takes_list, domain })
    }

    fn referenced(&self, reader: &mut Reader<'_>, reference: &ServiceRef) -> Result<String, Problem> {
        let namespace = namespace_or_own(reader, reference.namespace.as_deref());
        let service = reader
            .get_in(&namespace, &reference.name)
            .map_err(|error| ServiceProblem::Missing { error, namespace: namespace.clone() })?;
        self.address(service, &namespace, reference.port.as_deref(), reference.url.as_deref())
    }

    /// A Service that lacks the port is passed over.
    fn selected(&self, reader: &mut Reader<'_>, selector: &ServiceSelector) -> Vec<String> {
        let namespace = namespace_or_own(reader, selector.namespace.as_deref());
        let services = reader.matching(&namespace, &LabelSelector::of(selector.match_labels.clone()));
        let address =
            |service| self.address(service, &namespace, selector.port.as_deref(), selector.url.as_deref()).ok();
        services.into_iter().filter_map(address).collect()
    }

    fn address(
        &self,
        service: &Object<ServiceInfo>,
        namespace: &str,
        port: Option<&str>,
        path: Option<&str>,
    ) -> Result<String, Problem> {
        let Self { scheme, domain, .. } = self;
        let port = port_of(service, port.unwrap_or_default())?;
        let path = path.filter(|path| !path.is_empty()).map(|path| format!("/{}", path.trim_start_matches('/')));
        Ok(format!("{scheme}{}.{namespace}.svc.{domain}:{port}{}", service.meta.name, path.unwrap_or_default()))
    }
}

fn namespace_or_own(reader: &Reader<'_>, namespace: Option<&str>) -> String {
    namespace.filter(|namespace| !namespace.is_empty()).unwrap_or(reader.namespace()).to_owned()
}

/// `wanted` is a number, a name, or empty for the Service's first port.
fn port_of(service: &Object<ServiceInfo>, wanted: &str) -> Result<i32, Problem> {
    if let Ok(number @ 1..) = wanted.parse::<u16>() {
        return Ok(number.into());
    }
    let ServiceInfo { ports, is_headless } = service.read()?;
    let port = ports.iter().find(|port| wanted.is_empty() || port.name.as_deref() == Some(wanted));
    let missing = || ServiceProblem::NoPort { service: service.meta.name.clone(), port: wanted.to_owned() };
    let port = port.ok_or_else(missing)?;
    // The name of a headless Service leads straight to its pods, and nothing translates the port.
    Ok(match port.target_port {
        Some(IntOrString::Int(target)) if *is_headless => target,
        _ => port.port,
    })
}
