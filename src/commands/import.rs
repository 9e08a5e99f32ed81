//! `import`: turns a configuration of plain gNMIc into manifests, by gNMIc's own rules.

mod draft;
mod globals;
mod loader;
mod pipelines;
mod plugins;
mod profiles;
mod routing;
mod section;
mod subscriptions;
mod targets;
mod variables;

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Context, bail, ensure};
use fleet_resources::document;
use serde_json::Value;

use self::{draft::Draft, profiles::Profiles, section::Section, variables::Variables};
use super::{
    input, manifests,
    print::{Format, print},
    render,
};

#[derive(clap::Args)]
pub struct Options {
    /// gNMIc's configuration, as YAML or JSON; - for standard input
    #[arg(short = 'f', long = "filename", value_name = "FILE")]
    file: PathBuf,
    /// The name of the Cluster, with which the names of Pipelines, profiles and Secrets start
    #[arg(long, default_value = "gnmic", value_parser = cluster_name)]
    name: String,
    /// The namespace to write into the manifests [default: none]
    #[arg(short, long)]
    namespace: Option<String>,
    /// Fill in the file's ${VARIABLES} from the environment
    #[arg(long)]
    env: bool,
}

fn cluster_name(name: &str) -> Result<String, &'static str> {
    let is_valid = fleet_resources::text::is_object_name(name) && name.len() <= 30 && !name.contains('.');
    is_valid.then(|| name.to_owned()).ok_or("must be at most 30 lower-case letters, digits and dashes")
}

pub fn run(options: &Options) -> anyhow::Result<ExitCode> {
    let mut draft = convert(options).with_context(|| options.file.display().to_string())?;
    let (snapshot, refusals) = manifests::check_strictly("manifests", draft.objects_with_stand_ins())?;
    for refusal in refusals {
        draft.task("Kubernetes would refuse", refusal);
    }
    for (object, problem) in render::problems(snapshot)? {
        draft.task(&object, problem);
    }

    let mut comments = String::new();
    for line in draft.report() {
        eprintln!("{line}");
        comments.extend(["# ", &line, "\n"]);
    }
    let documents = draft.objects().map(|object| Format::Yaml.encode(object)).collect::<Result<Vec<_>, _>>()?;
    print(&(comments + &documents.join("---\n")))?;
    Ok(if draft.has_tasks() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn convert(options: &Options) -> anyhow::Result<Draft> {
    let mut file = read(options)?;
    let mut draft = Draft::new(&options.name, options.namespace.clone(), Variables { from_environment: options.env });
    let mut profiles = Profiles::new(&mut file)?;
    let subscriptions = subscriptions::convert(&mut file, &mut draft)?;
    let mut devices = targets::convert(&mut file, &mut profiles, &mut draft)?;
    let targets = devices.len();
    devices.extend(loader::convert(&mut file, &mut profiles, &mut draft)?);
    let plugins = plugins::convert(&mut file, &mut draft)?;
    profiles.finish(&mut draft);
    pipelines::convert(&devices, &subscriptions, &plugins, &mut draft);
    globals::convert(file, targets, &mut draft)?;
    Ok(draft)
}

fn read(options: &Options) -> anyhow::Result<Section> {
    let mut documents = document::parse_all(&input::read(&options.file)?)?;
    ensure!(documents.len() <= 1, "holds {} YAML documents, not one", documents.len());
    let Some(root @ Value::Object(_)) = documents.pop() else { bail!("is not a map of gNMIc's settings") };
    ensure!(root.get("apiVersion").is_none(), "is a Kubernetes object; for those of the Go operator, use migrate");
    let file = Section::root(root)?;
    let says_what_to_collect = ["subscriptions", "subscribe-path", "inputs"].iter().any(|key| file.has(key));
    ensure!(says_what_to_collect, "has neither subscriptions nor inputs, so there is nothing to collect");
    Ok(file)
}
