//! From an Output's `serviceRef` and `serviceSelector` to the address that it sends to.

use fleet_collector::Plugin;
use fleet_resources::{
    LabelSelector,
    output::{OutputSpec, OutputType},
};
use fleet_watcher::{Object, Reader, ServiceInfo};

/// Overwrites the address in `plugin`, if the Output refers to Services. The error names the field.
pub fn address(reader: &mut Reader<'_>, spec: &OutputSpec, domain: &str, plugin: &mut Plugin) -> Result<(), String> {
    if spec.service_ref.is_none() && spec.service_selector.is_none() {
        return Ok(());
    }
    let secure = spec.config.get("tls").is_some_and(|tls| !tls.is_null());
    let (key, scheme) = match spec.type_ {
        OutputType::Nats | OutputType::Jetstream => ("address", "nats://"),
        OutputType::Kafka => ("address", ""),
        OutputType::Otlp if spec.config.get("protocol").is_none_or(|protocol| protocol != "http") => ("endpoint", ""),
        OutputType::Otlp => ("endpoint", if secure { "https://" } else { "http://" }),
        OutputType::PrometheusWrite | OutputType::Influxdb => ("url", if secure { "https://" } else { "http://" }),
        OutputType::Prometheus | OutputType::File | OutputType::Tcp | OutputType::Udp => {
            return Err("spec.type: takes no serviceRef or serviceSelector".to_owned());
        }
    };
    let locate = |service: &Object<ServiceInfo>, namespace: &str, port: &Option<String>, url: &Option<String>| {
        let port = port_of(service, port.as_deref().unwrap_or_default())?;
        let path = url.as_deref().filter(|url| !url.is_empty()).map(|url| format!("/{}", url.trim_start_matches('/')));
        Ok(format!("{scheme}{}.{namespace}.svc.{domain}:{port}{}", service.meta.name, path.unwrap_or_default()))
    };
    let own = reader.namespace();
    let or_own =
        |namespace: &Option<String>| namespace.clone().filter(|it| !it.is_empty()).unwrap_or_else(|| own.to_string());

    let mut addresses = Vec::new();
    if let Some(reference) = &spec.service_ref {
        let namespace = or_own(&reference.namespace);
        let service =
            reader.get_in(&namespace, &reference.name).map_err(|problem| format!("{problem} in namespace {namespace}"));
        let address = service.and_then(|service| locate(service, &namespace, &reference.port, &reference.url));
        addresses.push(address.map_err(|problem: String| format!("spec.serviceRef: {problem}"))?);
    }
    if let Some(selector) = &spec.service_selector {
        let namespace = or_own(&selector.namespace);
        for service in reader.matching(&namespace, &LabelSelector::of(selector.match_labels.clone())) {
            addresses.extend(
                locate(service, &namespace, &selector.port, &selector.url).ok().filter(|it| !addresses.contains(it)),
            );
        }
    }
    match addresses.len() {
        0 => Err("spec.serviceSelector: no Service with that port matches".to_owned()),
        found @ 2.. if key != "address" => {
            Err(format!("spec.serviceSelector: gives {found} addresses, and this type takes one"))
        }
        _ => {
            plugin.set(key, addresses.join(","));
            Ok(())
        }
    }
}

fn port_of(service: &Object<ServiceInfo>, wanted: &str) -> Result<i32, String> {
    if let Ok(number @ 1..) = wanted.parse::<u16>() {
        return Ok(number.into());
    }
    let port = service.read()?.ports.iter().find(|port| wanted.is_empty() || port.name.as_deref() == Some(wanted));
    port.map(|port| port.port).ok_or_else(|| format!("Service \"{}\" has no port {wanted:?}", service.meta.name))
}
