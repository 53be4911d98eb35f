//! Environment markers, and where they hold.
//!
//! `pep508_rs` reads each comparison, but `and`, `or` and brackets are read here. Its own trees recurse without a limit,
//! can be exponential in the marker's length, and stay in a global table until the process ends.

mod environment;

use pep440_rs::VersionSpecifier;
use pep508_rs::{ExtraOperator, MarkerExpression, MarkerOperator, MarkerValueString, MarkerValueVersion};

use super::is_name_char;
use crate::platform::Machines;

const MAX_DEPTH: usize = 32;

/// The condition after a requirement's `;`.
#[derive(Clone, Debug, PartialEq)]
pub struct Marker(Node);

#[derive(Clone, Debug, PartialEq)]
enum Node {
    All(Vec<Node>),
    Any(Vec<Node>),
    Not(Box<Node>),
    Comparison(Comparison),
}

#[derive(Clone, Debug, PartialEq)]
enum Comparison {
    /// Of `python_full_version`, or of `python_version`.
    Python {
        is_full: bool,
        specifier: VersionSpecifier,
    },
    Text {
        variable: Variable,
        relation: Relation,
        is_negated: bool,
        constant: String,
    },
    /// It holds only if an extra is asked for.
    Extra(String),
    /// It may or may not hold anywhere.
    Unknown(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Variable {
    SysPlatform,
    PlatformSystem,
    OsName,
    Machine,
    Implementation,
    ImplementationName,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Relation {
    Equals,
    IsIn,
    Contains,
}

impl Marker {
    /// An empty one always holds. One that cannot be read may hold anywhere.
    pub fn parse(text: &str) -> Self {
        let mut reader = Reader { rest: text };
        match reader.disjunction(0) {
            Some(node) if reader.peek().is_empty() => Self(node),
            _ if text.trim().is_empty() => Self(Node::All(Vec::new())),
            _ => Self(Node::Comparison(Comparison::Unknown(text.trim().to_owned()))),
        }
    }

    /// Holds where one of them does, and so nowhere if there are none.
    pub fn any(markers: impl IntoIterator<Item = Self>) -> Self {
        Self(Node::Any(markers.into_iter().map(|marker| marker.0).collect()))
    }

    pub fn and(self, other: Self) -> Self {
        Self(Node::All(vec![self.0, other.0]))
    }

    /// Holds where this one does and `other` does not.
    pub fn except(self, other: Self) -> Self {
        self.and(Self(Node::Not(Box::new(other.0))))
    }

    /// Whether it holds on any of the machines. One that is too intricate to tell may.
    pub fn may_hold(&self, machines: &Machines) -> bool {
        let mut comparisons = Vec::new();
        self.0.collect(&mut comparisons);
        let Some(environments) = environment::samples(&comparisons, machines) else { return true };
        environments.iter().any(|environment| self.0.holds(&|comparison| environment.satisfies(comparison)))
    }
}

/// Whether a marker can hold only when an extra is asked for. Any other comparison may be true somewhere:
///
/// ```text
/// os_name == 'nt' and (extra == 'a' or extra == 'b')     python_version > '3' or extra == 'a'
///      true       and (   false     or    false    )             true         or    false
/// false: it is installed only on request                 true: it is a plain dependency
/// ```
pub(super) fn needs_extra(marker: &str) -> bool {
    !Marker::parse(marker).0.holds(&|comparison| !matches!(comparison, Comparison::Extra(_)))
}

impl Node {
    fn holds(&self, is_true: &impl Fn(&Comparison) -> bool) -> bool {
        match self {
            Self::All(nodes) => nodes.iter().all(|node| node.holds(is_true)),
            Self::Any(nodes) => nodes.iter().any(|node| node.holds(is_true)),
            Self::Not(node) => !node.holds(is_true),
            Self::Comparison(comparison) => is_true(comparison),
        }
    }

    fn collect<'a>(&'a self, comparisons: &mut Vec<&'a Comparison>) {
        match self {
            Self::All(nodes) | Self::Any(nodes) => nodes.iter().for_each(|node| node.collect(comparisons)),
            Self::Not(node) => node.collect(comparisons),
            Self::Comparison(comparison) => comparisons.push(comparison),
        }
    }
}

impl Comparison {
    /// `None` if it cannot be read.
    fn parse(text: &str) -> Option<Self> {
        let Some(expression) = MarkerExpression::from_str(text).ok()? else {
            return Some(Self::Unknown(text.trim().to_owned()));
        };
        Some(Self::understood(&expression).unwrap_or_else(|| Self::Unknown(expression.to_string())))
    }

    fn understood(expression: &MarkerExpression) -> Option<Self> {
        match expression {
            MarkerExpression::Version { key, specifier } => {
                let is_full = match key {
                    MarkerValueVersion::PythonFullVersion => true,
                    MarkerValueVersion::PythonVersion => false,
                    MarkerValueVersion::ImplementationVersion => return None,
                };
                Some(Self::Python { is_full, specifier: specifier.clone() })
            }
            MarkerExpression::String { key, operator, value } => {
                let (relation, is_negated) = match operator {
                    MarkerOperator::Equal => (Relation::Equals, false),
                    MarkerOperator::NotEqual => (Relation::Equals, true),
                    MarkerOperator::In => (Relation::IsIn, false),
                    MarkerOperator::NotIn => (Relation::IsIn, true),
                    MarkerOperator::Contains => (Relation::Contains, false),
                    MarkerOperator::NotContains => (Relation::Contains, true),
                    _ => return None,
                };
                // pip reads a constant as a string of Python's, in which a backslash starts an escape.
                if value.contains('\\') {
                    return None;
                }
                Some(Self::Text { variable: Variable::of(key)?, relation, is_negated, constant: value.clone() })
            }
            // Without an extra, pip compares with the empty string, which equals `''` and, read as `===`, also `'='`.
            MarkerExpression::Extra { operator: ExtraOperator::Equal, name }
                if name.to_string().starts_with(|c: char| c.is_ascii_alphanumeric()) =>
            {
                Some(Self::Extra(name.to_string()))
            }
            _ => None,
        }
    }
}

impl Variable {
    fn of(key: &MarkerValueString) -> Option<Self> {
        use MarkerValueString::*;
        match key {
            SysPlatform | SysPlatformDeprecated => Some(Self::SysPlatform),
            PlatformSystem => Some(Self::PlatformSystem),
            OsName | OsNameDeprecated => Some(Self::OsName),
            PlatformMachine | PlatformMachineDeprecated => Some(Self::Machine),
            PlatformPythonImplementation | PlatformPythonImplementationDeprecated | PythonImplementationDeprecated => {
                Some(Self::Implementation)
            }
            ImplementationName => Some(Self::ImplementationName),
            PlatformRelease | PlatformVersion | PlatformVersionDeprecated => None,
        }
    }
}

/// Each rule of the grammar gives `None` if its part cannot be read.
struct Reader<'a> {
    rest: &'a str,
}

impl<'a> Reader<'a> {
    fn disjunction(&mut self, depth: usize) -> Option<Node> {
        let mut alternatives = vec![self.conjunction(depth)?];
        while self.eat("or") {
            alternatives.push(self.conjunction(depth)?);
        }
        Some(Node::Any(alternatives))
    }

    fn conjunction(&mut self, depth: usize) -> Option<Node> {
        let mut terms = vec![self.term(depth)?];
        while self.eat("and") {
            terms.push(self.term(depth)?);
        }
        Some(Node::All(terms))
    }

    fn term(&mut self, depth: usize) -> Option<Node> {
        if !self.eat("(") {
            return self.comparison();
        }
        if depth == MAX_DEPTH {
            return None;
        }
        let inner = self.disjunction(depth + 1)?;
        self.eat(")").then_some(inner)
    }

    fn comparison(&mut self) -> Option<Node> {
        let start = self.rest;
        while !matches!(self.peek(), "" | ")" | "and" | "or") {
            self.advance();
        }
        Comparison::parse(&start[..start.len() - self.rest.len()]).map(Node::Comparison)
    }

    /// The next quoted string, word or other character. It is empty at the end.
    fn peek(&self) -> &'a str {
        let text = self.rest.trim_start();
        let length = match text.chars().next() {
            None => 0,
            Some(quote @ ('\'' | '"')) => text[1..].find(quote).map_or(text.len(), |inside| inside + 2),
            Some(first) if is_name_char(first) => text.find(|c| !is_name_char(c)).unwrap_or(text.len()),
            Some(other) => other.len_utf8(),
        };
        &text[..length]
    }

    fn advance(&mut self) {
        self.rest = &self.rest.trim_start()[self.peek().len()..];
    }

    fn eat(&mut self, token: &str) -> bool {
        let is_next = self.peek() == token;
        if is_next {
            self.advance();
        }
        is_next
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn widens(old: &str, new: &str) -> bool {
        Marker::parse(new).except(Marker::parse(old)).may_hold(&Machines::default())
    }

    #[test]
    fn two_spellings_hold_in_the_same_places() {
        for (a, b) in [
            ("python_version < '3.12' and os_name == 'nt'", "\"nt\"==os.name and python_version<'3.12'"),
            ("python_version < '3.12'", "python_full_version < '3.12'"),
            ("python_version <= '3.11'", "python_full_version < '3.12'"),
            ("python_version == '3.9'", "python_full_version == '3.9.*'"),
            ("python_version > '3.9'", "python_full_version >= '3.10'"),
            ("platform_system == 'Windows'", "sys_platform == 'win32'"),
            ("platform_python_implementation != 'PyPy'", "implementation_name != 'pypy'"),
            ("", "sys_platform == 'linux' or sys_platform != 'linux'"),
            ("extra == 'a' and platform_release > '5'", "platform_release>\"5\" and extra=='a'"),
            ("not a marker", " not a marker"),
        ] {
            assert!(!widens(a, b) && !widens(b, a), "{a} / {b}");
        }
    }

    #[test]
    fn a_wider_marker_is_told_from_a_narrower_one() {
        for (narrow, wide) in [
            ("python_version < '3.11'", "python_version < '3.12'"),
            ("python_full_version < '3.11.2'", "python_full_version <= '3.11.2'"),
            ("python_version > '3.9'", "python_full_version > '3.9'"),
            ("sys_platform == 'linux'", "os_name == 'posix'"),
            ("sys_platform == 'linux' or sys_platform == 'darwin'", "sys_platform != 'win32'"),
            ("platform_machine == 'arm64'", "platform_machine in 'arm64 aarch64'"),
            ("os_name == 'x'", "os_name == 'x' or os_name == 'y'"),
            ("extra == 'a'", ""),
            ("not a marker", ""),
        ] {
            assert!(widens(narrow, wide) && !widens(wide, narrow), "{narrow} / {wide}");
        }
    }

    #[test]
    fn holds_only_on_the_machines_that_it_names() {
        let machines =
            Machines { platforms: vec!["linux-x64".parse().unwrap()], pythons: vec!["3.11".parse().unwrap()] };
        for (marker, expected) in [
            ("sys_platform == 'win32'", false),
            ("platform_machine == 'aarch64'", false),
            ("python_version < '3.11'", false),
            ("implementation_name == 'pypy'", false),
            ("python_full_version == '3.11.7'", true),
            ("'lin' in sys_platform and platform_machine == 'x86_64'", true),
            ("platform_release == '1'", true),
            ("sys_platform == '\\x6cinux'", true),
        ] {
            assert_eq!(Marker::parse(marker).may_hold(&machines), expected, "{marker}");
        }
    }

    #[test]
    fn an_extra_is_needed_only_if_every_alternative_needs_one() {
        for marker in [
            "extra == 'a'",
            "\"a\"==extra",
            "extra == 'a' or extra == 'b'",
            "(os_name == 'nt' or python_version < '3') and extra == 'a'",
            "(extra=='a')and(os.name not in 'x or y)')",
            "python_version >= 'three' and extra == 'a b'",
        ] {
            assert!(needs_extra(marker), "{marker}");
        }
        for marker in [
            "",
            "python_version>'3'or extra=='a'",
            "os_name == 'nt' or os_name == 'posix' and extra == 'a'",
            "extra == 'a' or 'b' == 'b'",
            "os_name != \"extra=='a'\"",
            "extra != 'a'",
            "extra in 'a'",
            "extra == ''",
            "extra == '='",
        ] {
            assert!(!needs_extra(marker), "{marker}");
        }
    }

    #[test]
    fn what_cannot_be_read_needs_no_extra() {
        let deep = format!("{}extra == 'a'{}", "(".repeat(100_000), ")".repeat(100_000));
        for marker in ["extra == 'a", "(extra == 'a'", "extra == 'a')", "extra == 'a' and", "é == 'é'", &deep] {
            assert!(!needs_extra(marker), "{marker:.40}");
        }
    }

    #[test]
    fn reads_a_marker_whose_decision_tree_is_exponential() {
        let terms: Vec<_> = (0..1000).map(|n| format!("(extra == 'a{n}' and extra == 'b{n}')")).collect();
        assert!(needs_extra(&terms.join(" or ")));
        assert!(Marker::parse(&terms.join(" or ")).may_hold(&Machines::default()));
    }
}
