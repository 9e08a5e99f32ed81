//! The Targets that a Pipeline selects, kept up to date at the cost of what changed.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use fleet_collector::Device;
use fleet_resources::{
    Kind, LabelSelector, Name, ObjectKey, pipeline::PipelineSpec, shared, split_host_port, target::TargetSpec,
};
use fleet_status::TargetProblems;
use fleet_watcher::{Interest, Memo, Object, Snapshot, Table, changed_keys};
use imbl::OrdMap;

use crate::{
    Files,
    profile::{self, Profile, Reading},
};

struct ProfileUse {
    profile: Memo<Result<Profile, Arc<str>>>,
    users: BTreeSet<Name>,
}

pub struct Members {
    namespace: Name,
    reading: Reading,
    named: BTreeSet<Name>,
    selectors: Vec<LabelSelector>,
    seen: Table<TargetSpec>,
    profiles: BTreeMap<String, ProfileUse>,
    pub devices: OrdMap<Name, Device>,
    pub problems: TargetProblems,
    /// Names that no Target has.
    pub dangling: BTreeSet<Name>,
}

impl Members {
    pub fn new(namespace: Name, spec: &PipelineSpec, reading: Reading) -> Self {
        let named: BTreeSet<Name> = spec.target_refs.iter().map(|name| name.as_str().into()).collect();
        Self {
            namespace,
            reading,
            dangling: named.clone(),
            named,
            selectors: spec.target_selectors.clone(),
            seen: Table::new(),
            profiles: BTreeMap::new(),
            devices: OrdMap::new(),
            problems: OrdMap::new(),
        }
    }

    /// True if the profiles in use changed, and with them perhaps the interests and the files.
    pub fn update(&mut self, earlier: &Snapshot, snapshot: &Snapshot) -> bool {
        let targets = &snapshot.namespace(&self.namespace).targets;
        let seen = std::mem::replace(&mut self.seen, targets.clone());
        let mut changed: BTreeSet<Name> = changed_keys(&seen, targets).cloned().collect();
        let mut profiles_changed = false;
        for (name, used) in self.profiles.iter_mut().filter(|(_, used)| used.profile.is_stale(earlier, snapshot)) {
            let profile = resolve(snapshot, &self.namespace, name, self.reading);
            if profile.value != used.profile.value {
                changed.extend(used.users.iter().cloned());
            }
            (used.profile, profiles_changed) = (profile, true);
        }

        for name in &changed {
            if let Some(spec) = seen.get(name).and_then(|old| old.content.as_ref().ok())
                && let Some(used) = self.profiles.get_mut(&spec.profile)
            {
                used.users.remove(name);
            }
            let known = self.profiles.len();
            self.place(name, targets.get(name).map(|target| &**target), snapshot);
            profiles_changed |= self.profiles.len() != known;
        }
        profiles_changed | (self.profiles.extract_if(.., |_, used| used.users.is_empty()).count() > 0)
    }

    fn place(&mut self, name: &Name, target: Option<&Object<TargetSpec>>, snapshot: &Snapshot) {
        let named = self.named.contains(name);
        if named && target.is_none() {
            self.dangling.insert(name.clone());
        } else {
            self.dangling.remove(name);
        }
        let selected = target.filter(|target| named || self.selectors.iter().any(|it| it.matches(&target.meta.labels)));
        let selected = selected.filter(|target| !target.content.as_ref().is_ok_and(|spec| spec.suspend));
        let (device, problem) = match selected.map(|target| self.device(target, snapshot)) {
            None => (None, None),
            Some(Ok(device)) => (Some(device), None),
            Some(Err(problem)) => (Some(Device::Held), Some(problem)),
        };
        fleet_watcher::put(&mut self.devices, name, device);
        fleet_watcher::put(&mut self.problems, name, problem);
    }

    fn device(&mut self, target: &Object<TargetSpec>, snapshot: &Snapshot) -> Result<Device, Arc<str>> {
        let spec = target.read()?;
        if split_host_port(&spec.address).is_none() {
            return Err("spec.address: must be host:port".into());
        }
        let used = self.profiles.entry(spec.profile.clone()).or_insert_with(|| ProfileUse {
            profile: resolve(snapshot, &self.namespace, &spec.profile, self.reading),
            users: BTreeSet::new(),
        });
        used.users.insert(target.meta.name.clone());
        let profile = used.profile.value.as_ref().map_err(Arc::clone)?;
        Ok(Device::Known { address: shared(&spec.address), settings: profile.settings_for(&target.meta) })
    }

    pub fn is_pending(&self) -> bool {
        self.profiles.values().any(|used| used.profile.pending)
    }

    pub fn files(&self) -> Files {
        self.profiles.values().flat_map(|used| &used.profile.value).flat_map(|profile| profile.files.clone()).collect()
    }

    pub fn ambiguities(&self) -> impl Iterator<Item = &String> {
        self.profiles.values().flat_map(|used| &used.profile.value).filter_map(|profile| profile.ambiguity.as_ref())
    }

    pub fn interests(&self) -> impl Iterator<Item = Interest> {
        let named = self
            .named
            .iter()
            .map(|name| Interest::Named(ObjectKey::new(Kind::Target, self.namespace.clone(), name.clone())));
        let selected = self
            .selectors
            .iter()
            .map(|selector| Interest::Selected(Kind::Target, self.namespace.clone(), selector.clone()));
        named.chain(selected).chain(self.profile_reads().cloned())
    }

    pub fn profile_reads(&self) -> impl Iterator<Item = &Interest> {
        self.profiles.values().flat_map(|used| &used.profile.reads)
    }
}

fn resolve(snapshot: &Snapshot, namespace: &Name, name: &str, reading: Reading) -> Memo<Result<Profile, Arc<str>>> {
    Memo::compute(snapshot, namespace, |reader| profile::resolve(reader, name, reading).map_err(Arc::from))
}
