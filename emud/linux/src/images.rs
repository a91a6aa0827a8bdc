//! The images of a run's nodes, made ready before anything starts.

use emud_runner::Plan;
use emud_runner::status::Error;

pub(crate) struct Images;

impl Images {
    pub(crate) fn reserve(_plan: &Plan) -> Result<Self, Error> {
        Ok(Self)
    }
}
