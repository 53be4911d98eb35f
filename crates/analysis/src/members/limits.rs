//! How much of the members is opened.

/// How many layers are opened. A `.tar.gz` has two.
pub const MAX_DEPTH: usize = 4;

/// For one side of one member, with all its layers.
pub const MAX_MEMBER_BYTES: u64 = 64 << 20;

/// For both sides of all members.
pub const MAX_TOTAL_BYTES: u64 = 512 << 20;

/// For one zip or tar.
pub const MAX_FILES: u64 = 10_000;
