//! The Targets that a Pipeline selects. Keeping them up to date costs only as much as what changed.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use fleet_model::{
    changed_keys,
    plan::{Connection, MAX_WEIGHT, ResolvedConnection, WEIGHT_LABEL},
    set_if_changed,
};
use fleet_resources::{
    Kind, LabelSelector, Name, ObjectKey, intern, pipeline::HeldChange, split_host_port, target::TargetSpec,
    text::summarize,
};
use fleet_status::TargetProblems;
use fleet_watcher::{Interest, Memo, Object, Snapshot, Table};
use imbl::OrdMap;

use crate::{
    addresses::Addresses,
    naming,
    problem::{Locate, Problem},
    profile::{self, Profile, ProfileDefaults, ResolvedProfile},
    selection::Selection,
    version::{Earlier, Version, Versions},
};

struct UsedProfile {
    profile: Memo<Result<ResolvedProfile, Problem>>,
    users: BTreeSet<Name>,
}

pub struct SelectedTargets {
    namespace: Name,
    defaults: ProfileDefaults,
    /// A Pipeline may name thousands of Targets, so the names are kept as a set.
    names: BTreeSet<Name>,
    selectors: Vec<LabelSelector>,
    seen: Table<TargetSpec>,
    profiles: BTreeMap<String, UsedProfile>,
    /// The profiles' last good versions.
    pub last_good: Versions<Profile>,
    pub tries_first: bool,
    /// The Targets whose profile has a change that has yet to pass a trial.
    pub with_kept_profile: OrdMap<Name, ()>,
    pub connections: OrdMap<Name, Connection>,
    addresses: Addresses,
    pub weights: OrdMap<Name, u32>,
    /// The Targets whose weight label cannot be used.
    bad_weights: BTreeSet<Name>,
    pub problems: TargetProblems,
    suspended: BTreeSet<Name>,
    /// The names that no Target has.
    pub missing: BTreeSet<Name>,
}

fn earlier_profiles(versions: &Versions<Profile>, tries_first: bool) -> Earlier<'_, Profile> {
    Earlier { versions, during_trial: tries_first.then_some(Profile::during_trial) }
}

impl UsedProfile {
    fn untried(&self) -> Option<&Version<Profile>> {
        self.profile.value.as_ref().ok()?.chosen.untried.as_ref()
    }
}

impl SelectedTargets {
    pub fn new(namespace: Name, selection: Selection<'_>, defaults: ProfileDefaults) -> Self {
        let names: BTreeSet<Name> = selection.names.iter().map(|name| name.as_str().into()).collect();
        Self {
            namespace,
            defaults,
            missing: names.clone(),
            names,
            selectors: selection.selectors.to_vec(),
            seen: Table::new(),
            profiles: BTreeMap::new(),
            last_good: Versions::new(),
            tries_first: false,
            with_kept_profile: OrdMap::new(),
            connections: OrdMap::new(),
            addresses: Addresses::default(),
            weights: OrdMap::new(),
            bad_weights: BTreeSet::new(),
            problems: OrdMap::new(),
            suspended: BTreeSet::new(),
        }
    }

    /// Catches up with `snapshot`. Returns whether the profiles in use changed, and so the interests or the files.
    pub fn update(&mut self, earlier: &Snapshot, snapshot: &Snapshot) -> bool {
        let targets = &snapshot.namespace(&self.namespace).targets;
        let seen = std::mem::replace(&mut self.seen, targets.clone());
        let mut changed: BTreeSet<Name> = changed_keys(&seen, targets).cloned().collect();
        let profiles_edited = self.update_profiles(earlier, snapshot, &mut changed);

        let profiles_before = self.profiles.len();
        for name in &changed {
            if let Some(spec) = seen.get(name).and_then(|old| old.content.as_ref().ok())
                && let Some(used) = self.profiles.get_mut(&spec.profile)
            {
                used.users.remove(name);
            }
            self.update_target(name, targets.get(name).map(|target| &**target), snapshot);
        }
        let profiles_added = self.profiles.len() > profiles_before;
        let profiles_dropped = self.profiles.extract_if(.., |_, used| used.users.is_empty()).count() > 0;
        profiles_edited || profiles_added || profiles_dropped
    }

    /// Resolves stale profiles again, and adds the users of those that differ to `changed`. Returns whether any was stale.
    fn update_profiles(&mut self, earlier: &Snapshot, snapshot: &Snapshot, changed: &mut BTreeSet<Name>) -> bool {
        let mut any_stale = false;
        for (name, used) in self.profiles.iter_mut().filter(|(_, used)| used.profile.is_stale(earlier, snapshot)) {
            let profile = Memo::compute(snapshot, &self.namespace, |reader| {
                profile::resolve(
                    reader,
                    name,
                    self.defaults,
                    earlier_profiles(&self.last_good, self.tries_first),
                    |_| Ok(()),
                )
            });
            if profile.value != used.profile.value {
                changed.extend(used.users.iter().cloned());
            }
            used.profile = profile;
            any_stale = true;
        }
        any_stale
    }

    fn update_target(&mut self, name: &Name, target: Option<&Object<TargetSpec>>, snapshot: &Snapshot) {
        let is_named = self.names.contains(name);
        if is_named && target.is_none() {
            self.missing.insert(name.clone());
        } else {
            self.missing.remove(name);
        }
        let by_labels = Selection { names: &[], selectors: &self.selectors };
        let selected = target.filter(|target| is_named || by_labels.includes(&target.meta));
        let active = selected.filter(|target| !target.content.as_ref().is_ok_and(|spec| spec.suspend));
        if selected.is_some() && active.is_none() {
            self.suspended.insert(name.clone());
        } else {
            self.suspended.remove(name);
        }
        self.update_weight(name, active.and_then(|target| target.meta.labels.get(WEIGHT_LABEL)));
        let (connection, problem) = match active.map(|target| self.connection(target, snapshot)) {
            Some(Ok((connection, held_profile))) => (Some(connection), held_profile),
            Some(Err(problem)) => (Some(Connection::KeepExisting), Some(problem)),
            None => (None, None),
        };
        let profile = active.and_then(|target| self.profiles.get(&target.content.as_ref().ok()?.profile));
        set_if_changed(&mut self.with_kept_profile, name, profile.and_then(UsedProfile::untried).map(drop));
        self.addresses.replace(self.connections.get(name), connection.as_ref());
        set_if_changed(&mut self.problems, name, problem.map(|problem| intern(&problem.to_string())));
        set_if_changed(&mut self.connections, name, connection);
    }

    fn update_weight(&mut self, name: &Name, label: Option<&str>) {
        let weight = label.and_then(|text| text.parse().ok()).filter(|weight| (1..=MAX_WEIGHT).contains(weight));
        if label.is_some() && weight.is_none() {
            self.bad_weights.insert(name.clone());
        } else {
            self.bad_weights.remove(name);
        }
        set_if_changed(&mut self.weights, name, weight);
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let of_profiles = self.usable_profiles().filter_map(|profile| Some(profile.warning.as_ref()?.to_string()));
        of_profiles.chain(self.addresses.warning()).chain(self.weight_warning())
    }

    fn weight_warning(&self) -> Option<String> {
        let targets = summarize(self.bad_weights.iter(), 3, ", ");
        let rule = format!("The label {WEIGHT_LABEL} must be a whole number from 1 to {MAX_WEIGHT}");
        (!self.bad_weights.is_empty()).then(|| format!("{rule}, so the measured rate counts for {targets}"))
    }

    /// Also says why the settings are those of the profile's last good version, if they are.
    fn connection(
        &mut self,
        target: &Object<TargetSpec>,
        snapshot: &Snapshot,
    ) -> Result<(Connection, Option<Problem>), Problem> {
        let spec = target.read()?;
        if split_host_port(&spec.address).is_none() {
            return Err(Problem::NotAnAddress.in_field("address"));
        }
        let used = self.profiles.entry(spec.profile.clone()).or_insert_with(|| UsedProfile {
            profile: Memo::compute(snapshot, &self.namespace, |reader| {
                profile::resolve(
                    reader,
                    &spec.profile,
                    self.defaults,
                    earlier_profiles(&self.last_good, self.tries_first),
                    |_| Ok(()),
                )
            }),
            users: BTreeSet::new(),
        });
        used.users.insert(target.meta.name.clone());
        let chosen = &used.profile.value.as_ref().map_err(Problem::clone)?.chosen;
        let settings = chosen.version.value.settings_for(&target.meta);
        let problem = chosen.held.as_ref().map(|held| held.problem.clone());
        let plain_name = naming::annotated(&target.meta).map(intern);
        let resolved = ResolvedConnection { address: intern(&spec.address), settings, plain_name };
        Ok((Connection::Resolved(resolved.into()), problem))
    }

    pub fn has_usable(&self) -> bool {
        !self.addresses.is_empty()
    }

    /// Such a Pipeline lacks nothing, and no data is expected of it.
    pub fn are_all_suspended(&self) -> bool {
        self.connections.is_empty() && !self.suspended.is_empty()
    }

    pub fn is_pending(&self) -> bool {
        self.profiles.values().any(|used| used.profile.pending)
    }

    fn usable_profiles(&self) -> impl Iterator<Item = &ResolvedProfile> {
        self.profiles.values().filter_map(|used| used.profile.value.as_ref().ok())
    }

    /// The versions of the profiles that are in use now.
    pub fn versions(&self) -> Versions<Profile> {
        let version = |(name, used): (&String, &UsedProfile)| {
            Some((Name::from(name.as_str()), used.profile.value.as_ref().ok()?.chosen.version.clone()))
        };
        self.profiles.iter().filter_map(version).collect()
    }

    /// The profiles whose present versions have to pass a trial first.
    pub fn untried(&self) -> Versions<Profile> {
        self.profiles
            .iter()
            .filter_map(|(name, used)| Some((Name::from(name.as_str()), used.untried()?.clone())))
            .collect()
    }

    /// The names of the Targets of each profile.
    pub fn by_profile(&self) -> impl Iterator<Item = (&str, &BTreeSet<Name>)> {
        self.profiles.iter().map(|(name, used)| (name.as_str(), &used.users))
    }

    pub fn held_changes(&self) -> impl Iterator<Item = &HeldChange> {
        self.usable_profiles().filter_map(|profile| Some(&profile.chosen.held.as_ref()?.change))
    }

    /// A trial needs the files of the new version in the pods, too.
    pub fn files(&self) -> impl Iterator<Item = (String, Arc<[u8]>)> {
        let versions = self.usable_profiles().flat_map(|it| [&it.chosen.version].into_iter().chain(&it.chosen.untried));
        versions.flat_map(|version| version.value.files())
    }

    pub fn ambiguities(&self) -> impl Iterator<Item = &String> {
        self.usable_profiles().filter_map(|profile| profile.chosen.version.value.ambiguity.as_ref())
    }

    pub fn interests(&self) -> impl Iterator<Item = Interest> {
        let named = |name: &Name| Interest::Named(ObjectKey::new(Kind::Target, self.namespace.clone(), name.clone()));
        let selected =
            |selector: &LabelSelector| Interest::Selected(Kind::Target, self.namespace.clone(), selector.clone());
        self.names.iter().map(named).chain(self.selectors.iter().map(selected)).chain(self.profile_reads().cloned())
    }

    pub fn profile_reads(&self) -> impl Iterator<Item = &Interest> {
        self.profiles.values().flat_map(|used| &used.profile.reads)
    }
}
