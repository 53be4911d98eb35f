pub(crate) mod origins;
pub(crate) mod sections;
