use fleet_model::{Name, PipelineKey};

/// Names one Pipeline's own copies of the objects that it selects. A shared copy would mix two Pipelines' data.
pub struct KeyMaker {
    pub namespace: Name,
    pub pipeline: Name,
}

impl KeyMaker {
    pub fn key<Kind>(&self, name: &str) -> PipelineKey<Kind> {
        PipelineKey::new(&self.namespace, &self.pipeline, name)
    }
}
