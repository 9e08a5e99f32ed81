//! Which objects a Pipeline selects. The Resolver and `explain` both decide by this, so they cannot disagree.

use fleet_resources::{Kind, LabelSelector, Name, go_defaults, pipeline::PipelineSpec};
use fleet_watcher::{Meta, Namespace, Object, ReadError, Reader, Stored};

/// What a Pipeline asks for of one kind.
#[derive(Clone, Copy)]
pub struct Selection<'a> {
    pub names: &'a [String],
    pub selectors: &'a [LabelSelector],
}

impl<'a> Selection<'a> {
    pub fn targets(spec: &'a PipelineSpec) -> Self {
        Self { names: &spec.target_refs, selectors: &spec.target_selectors }
    }

    pub fn policies(spec: &'a PipelineSpec) -> Self {
        Self { names: &spec.tunnel_target_policy_refs, selectors: &spec.tunnel_target_policy_selectors }
    }

    pub fn subscriptions(spec: &'a PipelineSpec) -> Self {
        Self { names: &spec.subscription_refs, selectors: &spec.subscription_selectors }
    }

    pub fn outputs(spec: &'a PipelineSpec) -> Self {
        Self { names: &spec.outputs.output_refs, selectors: &spec.outputs.output_selectors }
    }

    pub fn output_processors(spec: &'a PipelineSpec) -> Self {
        Self { names: &spec.outputs.processor_refs, selectors: &spec.outputs.processor_selectors }
    }

    pub fn inputs(spec: &'a PipelineSpec) -> Self {
        Self { names: &spec.inputs.input_refs, selectors: &spec.inputs.input_selectors }
    }

    pub fn input_processors(spec: &'a PipelineSpec) -> Self {
        Self { names: &spec.inputs.processor_refs, selectors: &spec.inputs.processor_selectors }
    }

    pub fn has_name(self, name: &str) -> bool {
        self.names.iter().any(|named| named == name)
    }

    pub fn includes(self, object: &Meta) -> bool {
        self.selectors.iter().any(|selector| selector.matches(&object.labels)) || self.has_name(&object.name)
    }

    /// The names of the selected objects, sorted.
    pub fn names_in(self, namespace: &Namespace, kind: Kind) -> Vec<Name> {
        namespace.metas(kind).filter(|object| self.includes(object)).map(|object| object.name.clone()).collect()
    }

    /// The selected objects, sorted by name, and an error for each name that no object has.
    pub(crate) fn read<'r, T: Stored>(self, reader: &mut Reader<'r>) -> (Vec<&'r Object<T>>, Vec<ReadError>) {
        let namespace = reader.namespace();
        let mut found: Vec<&Object<T>> =
            self.selectors.iter().flat_map(|selector| reader.matching(namespace, selector)).collect();
        let mut missing = Vec::new();
        for name in self.names {
            match reader.get(name) {
                Ok(object) => found.push(object),
                Err(error) => missing.push(error),
            }
        }
        found.sort_by_key(|object| &object.meta.name);
        found.dedup_by_key(|object| object.meta.name.clone());
        (found, missing)
    }
}

/// The spec as it is meant. To the Go operator, the selector `{}` matches nothing.
pub fn effective_spec(spec: &PipelineSpec, go_defaults: bool) -> PipelineSpec {
    let mut spec = spec.clone();
    if go_defaults {
        go_defaults::drop_empty_selectors(&mut spec);
    }
    spec
}
