//! What a function does, and with which of its operands.

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Process,
    /// Its first arguments say where to.
    Network,
    /// It sends its arguments over a connection that is open.
    Send,
    /// It fetches an address into a file.
    Download,
    Read,
    /// It reads or writes, as its mode says.
    Open,
    /// It changes, makes or removes a file.
    Write,
    Chmod,
    Eval,
    Import,
    /// It loads a module at once, and so can load one that the same code has just written.
    Require,
    /// It loads a module in another thread.
    Worker,
    NativeLoad,
    /// It sets the member of its first argument that its second names.
    Define,
}

impl Action {
    pub fn loads_a_module(self) -> bool {
        matches!(self, Self::Import | Self::Require | Self::Worker)
    }
}

/// What an operand is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Other,
    /// A command line, a program, or a list of words that starts with one.
    Command,
    /// A further word of the command, or a list of them.
    Word,
    /// The path of a file that is run in the caller's own language.
    Script,
    /// A module's specifier, or in Python its dotted name.
    Module,
    Code,
    /// The file that is read or changed.
    Path,
    /// What is written.
    Data,
    /// A text such as `"wb"`.
    Mode,
    /// Numbers that say the same, and that are not worked out.
    Flags,
}

#[derive(Clone, Copy)]
pub struct Signature {
    pub action: Action,
    /// That of the object whose method it is.
    pub receiver: Role,
    first: &'static [Role],
    /// That of any further argument.
    rest: Role,
}

impl Signature {
    pub const fn new(action: Action, first: &'static [Role]) -> Self {
        Self { action, receiver: Role::Other, first, rest: Role::Other }
    }

    pub const fn and_rest(self, rest: Role) -> Self {
        Self { rest, ..self }
    }

    pub const fn on(self, receiver: Role) -> Self {
        Self { receiver, ..self }
    }

    /// The role of the argument at `index`, which in Python may have a `keyword`.
    pub fn role(&self, index: usize, keyword: Option<&[u8]>) -> Role {
        match (self.action, keyword) {
            (Action::Process, Some(b"args")) => Role::Command,
            (Action::Process, Some(_)) => Role::Other,
            (Action::Open, Some(b"mode")) => Role::Mode,
            _ => self.first.get(index).copied().unwrap_or(self.rest),
        }
    }

    pub fn has(&self, role: Role) -> bool {
        self.receiver == role || self.rest == role || self.first.contains(&role)
    }
}
