use hf_base::{Failure, Result};
#[derive(clap::Args, Clone, Default)]
pub struct ConfineFlags {}
impl ConfineFlags {
    pub fn is_given(&self) -> bool {
        false
    }
    pub fn to_arguments(&self) -> Vec<String> {
        Vec::new()
    }
}
#[derive(Default)]
pub struct Needs {}
pub struct Surroundings;
impl Surroundings {
    pub fn current() -> Self {
        Surroundings
    }
}
pub struct Plan;
impl Plan {
    pub fn new(
        _: &hf_policy::Policy,
        _: &Needs,
        _: &ConfineFlags,
        _: &Surroundings,
    ) -> Result<Plan> {
        Err(Failure::usage("confinement is not built"))
    }
    pub fn walls(&self) -> hf_policy::Walls {
        Default::default()
    }
}
