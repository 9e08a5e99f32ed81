//! Single objects as they are written now, apart from any Pipeline and its last good versions.

use fleet_model::config::Subscription;
use fleet_resources::{Kind, go_defaults::DeviceTls, subscription::SubscriptionSpec};
use fleet_watcher::Reader;

use crate::{
    Problem,
    profile::{self, Profile, ProfileDefaults},
    subscription,
    version::{Earlier, Versions},
};

pub fn profile(reader: &mut Reader<'_>, name: &str, go_defaults: bool, cluster: DeviceTls) -> Result<Profile, Problem> {
    let defaults = ProfileDefaults { go_defaults, cluster };
    Ok(profile::resolve(reader, name, defaults, Earlier::without_trials(&Versions::new()), |_| Ok(()))?
        .chosen
        .version
        .value)
}

pub fn subscription(reader: &mut Reader<'_>, name: &str, go_defaults: bool) -> Result<Subscription, Problem> {
    let object = reader.get::<SubscriptionSpec>(name)?;
    let translated = subscription::translate(reader, &object.meta, object.read()?, go_defaults);
    let translated = translated.map_err(|problem| problem.of_object(Kind::Subscription, name))?;
    Ok(Subscription { name: name.to_owned(), ..translated })
}
