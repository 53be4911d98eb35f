//! What each section of an update's brief says.

use shipdiff_analysis::kinds::When;
use shipdiff_assess::{effects::Effect, findings::Severity};
use shipdiff_base::plural::count;
use shipdiff_domain::{
    added::AddedTree,
    groups::{Group, Member, Point},
    lock_report::LockReport,
    locked_package::LockedPackage,
};
use shipdiff_lockfile::LockStatus;

use super::markup::{Line, Medium, Span, text, words};
use crate::{effects::other_files, style::Colour};

const MAX_POINTS: usize = 12;
const MAX_MEMBERS: usize = 3;
const MAX_EFFECTS_A_PACKAGE: usize = 8;
const MAX_DETAILS: usize = 3;
const NAMES_A_LINE: usize = 12;
const MAX_SKIPPED_NAMES: usize = 8;

pub(super) struct Parts<'a> {
    pub report: &'a LockReport,
    pub options: Options,
}

fn colour_of(severity: Severity) -> Colour {
    if severity == Severity::High { Colour::Red } else { Colour::Yellow }
}

impl Parts<'_> {
    pub fn link<'u>(&self, url: Option<&'u String>) -> Option<&'u String> {
        url.filter(|_| self.options.has_links)
    }

    fn package(&self, package: &LockedPackage) -> Vec<Span> {
        let mut spans = vec![Span::Link(Colour::Bold, package.title(), self.link(package.url.as_ref()).cloned())];
        let status = (package.status != LockStatus::Upgraded).then(|| package.status.to_string());
        let labels: Vec<_> = status.into_iter().chain(package.facts.labels()).collect();
        if !labels.is_empty() {
            spans.extend([words(" "), Span::Text(Colour::Dim, format!("({})", labels.join(", ")))]);
        }
        spans
    }

    /// Where to read on. Markdown has its links in the text.
    fn way_on(&self, depth: usize, url: Option<&String>, package: &LockedPackage) -> Option<Line> {
        let way = match (self.link(url), self.options.medium) {
            (Some(_), Medium::Markdown) => return None,
            (Some(url), Medium::Terminal(_)) => url,
            (None, _) => package.command.as_ref()?,
        };
        Some(Line::Item(depth, vec![Span::Text(Colour::Dim, way.clone())]))
    }

    pub fn groups(&self) -> Vec<Vec<Line>> {
        self.report.groups.iter().map(|group| self.group(group)).collect()
    }

    fn group(&self, group: &Group) -> Vec<Line> {
        let (packages, points) = (&self.report.packages, group.points(&self.report.packages));
        let mut lines = vec![Line::Item(0, self.package(&packages[group.head()]))];
        let (listed, rest) = points.split_at(points.len().min(MAX_POINTS));
        lines.extend(listed.iter().flat_map(|point| self.point(point, group.head())));
        if !rest.is_empty() {
            lines.push(Line::Item(1, vec![words(format!("and {} more, less risky, in the JSON", rest.len()))]));
        }
        let (riskiest, package) = (&group.packages[0], &packages[group.packages[0].index]);
        lines.extend(self.way_on(1, riskiest.url.as_ref().or(package.url.as_ref()), package));
        lines
    }

    fn point(&self, point: &Point, head: usize) -> Vec<Line> {
        let label = Span::Label(colour_of(point.severity), format!("{} {}", point.severity, point.rule));
        let mut lines = vec![Line::Item(1, vec![label, words(": "), text(point.message)])];
        lines.extend(point.code.iter().flat_map(|code| code.lines()).map(|code| Line::Quote(2, '|', code.to_owned())));
        let (named, rest) = point.members.split_at(point.members.len().min(MAX_MEMBERS));
        for member in named {
            let mut spans = Vec::new();
            if let Some(place) = place_of(member) {
                spans.extend([words("in "), Span::Link(Colour::None, place, self.link(member.url.as_ref()).cloned())]);
            }
            if member.index != head {
                spans.push(words(if spans.is_empty() { "in " } else { " of " }));
                spans.extend(self.package(&self.report.packages[member.index]));
            }
            lines.extend((!spans.is_empty()).then_some(Line::Item(2, spans)));
        }
        if !rest.is_empty() {
            let mut names: Vec<_> = rest.iter().map(|member| member.name.as_str()).collect();
            names.dedup();
            let more = if names.len() > NAMES_A_LINE { ", …" } else { "" };
            names.truncate(NAMES_A_LINE);
            lines.push(Line::Item(2, vec![words(format!("and {} more: ", rest.len())), text(names.join(", ") + more)]));
        }
        lines.extend(point.way.iter().map(|way| Line::Item(2, vec![Span::Text(Colour::Dim, way.clone())])));
        lines
    }

    pub fn added(&self) -> Vec<Vec<Line>> {
        let block = |tree: &AddedTree| {
            let package = self.package(&self.report.packages[tree.index]);
            vec![Line::Item(0, package), Line::Item(1, vec![text(tree.describe())])]
        };
        self.report.added.iter().map(block).collect()
    }

    pub fn errors(&self) -> Vec<Vec<Line>> {
        let line = |package: &LockedPackage| {
            let reason = [words(" not reviewed: "), Span::Text(Colour::Red, package.open_error()?.clone())];
            Some(vec![Line::Item(0, self.package(package).into_iter().chain(reason).collect())])
        };
        self.report.packages.iter().filter_map(line).collect()
    }

    pub fn effects(&self) -> Vec<Vec<Line>> {
        let mut packages: Vec<_> =
            self.report.packages.iter().map(|package| (package, unquoted_effects(package))).collect();
        packages.retain(|(_, effects)| !effects.is_empty());
        packages.sort_by_cached_key(|(_, effects)| effects.iter().map(|effect| effect.rank()).min());
        packages.into_iter().map(|(package, effects)| self.effects_of(package, &effects)).collect()
    }

    fn effects_of(&self, package: &LockedPackage, effects: &[&Effect]) -> Vec<Line> {
        let mut lines = vec![Line::Item(0, self.package(package))];
        let (listed, rest) = effects.split_at(effects.len().min(MAX_EFFECTS_A_PACKAGE));
        for effect in listed {
            let url = self.link(effect.url.as_ref()).cloned();
            let mut spans = vec![text(effect.title()), words("  "), Span::Link(Colour::None, effect.place(), url)];
            spans.extend(
                other_files(effect)
                    .into_iter()
                    .flat_map(|files| [words(" "), Span::Text(Colour::Dim, format!("({files})"))]),
            );
            lines.push(Line::Item(1, spans));
            lines.extend((!effect.code.is_empty()).then(|| Line::Quote(2, '|', effect.code.clone())));
            lines.extend(effect.unseen_detail().take(MAX_DETAILS).map(|detail| Line::Quote(2, '=', detail.to_owned())));
            lines.extend(effect.way().map(|way| Line::Item(2, vec![Span::Text(Colour::Dim, way)])));
        }
        if !rest.is_empty() {
            lines.push(Line::Item(1, vec![words(format!("and {} more, less risky, in its own review", rest.len()))]));
        }
        lines.extend(self.way_on(1, package.url.as_ref(), package));
        lines
    }

    pub fn accepted(&self) -> Vec<Vec<Line>> {
        let mut blocks = Vec::new();
        for package in &self.report.packages {
            if let Some(reason) = &package.accepted {
                let spans = vec![text(package.title()), words(" not reviewed (accepted: "), text(reason), words(")")];
                blocks.push(vec![Line::Item(0, spans)]);
            }
            let raised = package.findings.iter().filter(|finding| finding.severity > Severity::Info);
            let mut accepted: Vec<_> = raised
                .filter_map(|finding| Some((finding.severity, finding.rule, finding.accepted.as_ref()?)))
                .collect();
            accepted.dedup();
            for (severity, rule, reason) in accepted {
                let spans = vec![
                    text(package.title()),
                    words(format!(" {severity} {rule} (accepted: ")),
                    text(reason),
                    words(")"),
                ];
                blocks.push(vec![Line::Item(0, spans)]);
            }
        }
        blocks
    }

    pub fn small_changes(&self) -> Vec<Vec<Line>> {
        let block = |package: &LockedPackage| {
            let quoted = package
                .code
                .as_ref()?
                .lines()
                .filter(|line| !line.is_empty())
                .map(|line| Line::Quote(1, '|', line.to_owned()));
            Some([Line::Item(0, self.package(package))].into_iter().chain(quoted).collect())
        };
        self.report.packages.iter().filter_map(block).collect()
    }

    pub fn remarks(&self) -> Vec<Vec<Line>> {
        let remarks =
            self.report.packages.iter().flat_map(|package| package.remarks.iter().map(move |remark| (package, remark)));
        remarks
            .map(|(package, remark)| vec![Line::Item(0, vec![text(package.title()), words(": "), text(remark)])])
            .collect()
    }

    pub fn unchecked(&self) -> Vec<Vec<Line>> {
        let mut items: Vec<_> = self.report.unchecked.iter().map(|gap| vec![Span::Prose(gap.clone())]).collect();
        for package in &self.report.packages {
            let gaps = package.consequences.impact_unchecked.iter().take(MAX_DETAILS);
            items.extend(gaps.map(|gap| vec![words("Your use of "), text(package.title()), words(": "), text(gap)]));
        }
        if let Some(skipped) = &self.report.skipped {
            let (named, rest) = skipped.names.split_at(skipped.names.len().min(MAX_SKIPPED_NAMES));
            let names = (!named.is_empty()).then(|| named.join(", ") + if rest.is_empty() { "" } else { ", …" });
            items.push(
                [words(skipped.describe())]
                    .into_iter()
                    .chain(names.into_iter().flat_map(|names| [words(": "), text(names)]))
                    .collect(),
            );
        }
        let limited = self.report.packages.iter().filter(|package| !package.effect_limits.is_empty());
        let limited: Vec<_> = limited.map(|package| package.name.as_str()).collect();
        if !limited.is_empty() {
            items.push(vec![
                words("The search for effects reached a limit, which their own reviews name, in "),
                text(limited.join(", ")),
            ]);
        }
        items.into_iter().map(|spans| vec![Line::Item(0, spans)]).collect()
    }

    pub fn ending(&self) -> Vec<Line> {
        if self.report.packages.is_empty() {
            return Vec::new();
        }
        let info = self.report.totals.info;
        let notes = if info == 0 {
            String::new()
        } else {
            format!(", and {}, which the JSON has", count(info, "info finding"))
        };
        let ending = format!("Left out: the rest of the code, which --depth code prints{notes}.");
        vec![Line::Paragraph(vec![words(ending)])]
    }
}

fn place_of(member: &Member) -> Option<String> {
    Some(member.path.clone()? + &member.line.map(|line| format!(":{line}")).unwrap_or_default())
}

/// The effects outside tests that no decision has quoted already. All that an added package does is new, so of that
/// only what runs unasked counts.
pub fn unquoted_effects(package: &LockedPackage) -> Vec<&Effect> {
    let is_quoted = |effect: &Effect| {
        let is_fully_said = |message: &str| effect.unseen_detail().all(|detail| message.contains(detail));
        package
            .open_findings()
            .any(|finding| finding.code.as_ref() == Some(&effect.code) && is_fully_said(&finding.message))
    };
    let is_news = |effect: &Effect| match package.facts.profile {
        Some(_) => effect.when <= When::Import && effect.effect.is_active(),
        None => effect.when != When::Test,
    };
    let mut effects: Vec<_> = package.effects.iter().filter(|effect| is_news(effect) && !is_quoted(effect)).collect();
    // One line may hold two sites that would be worded alike.
    effects.dedup_by(|a, b| {
        (a.title(), a.place(), &a.code) == (b.title(), b.place(), &b.code) && a.unseen_detail().eq(b.unseen_detail())
    });
    effects
}

#[derive(Clone, Copy)]
pub struct Options {
    pub medium: Medium,
    pub max_bytes: usize,
    /// How many of the lines that meet one change are quoted.
    pub max_uses: usize,
    /// Whether a service answers at the report's addresses. Without one, commands are given instead.
    pub has_links: bool,
}
