use shipdiff_assess::findings::{Finding, Outcome, Severity};

use crate::style::{Colour, Style};

/// The outcome, then a line for each finding.
pub fn text(outcome: Outcome, findings: &[Finding], style: Style) -> String {
    let heading = format!("{} {}\n", style.paint(Colour::Bold, &format!("Outcome: {outcome}.")), outcome.meaning());
    heading + &lines(findings, style)
}

fn lines(findings: &[Finding], style: Style) -> String {
    let line = |finding: &Finding| {
        let colour = match finding.severity {
            _ if finding.accepted.is_some() => Colour::Dim,
            Severity::High => Colour::Red,
            Severity::Medium => Colour::Yellow,
            Severity::Info => Colour::Dim,
        };
        let label = format!("{:<6} {}", finding.severity.to_string(), finding.rule);
        let place =
            finding.artifact.clone().into_iter().chain(finding.place()).map(|it| format!("{it}: ")).collect::<String>();
        let accepted = finding.accepted.as_ref().map(|it| format!(" (accepted: {it})")).unwrap_or_default();
        let quoted = finding.code.iter().flat_map(|code| code.lines()).filter(|_| finding.severity > Severity::Info);
        let mut code: String =
            quoted.map(|line| format!("    {}\n", style.paint(Colour::Cyan, &format!("| {line}")))).collect();
        if let Some(way) = finding.way().filter(|_| finding.severity > Severity::Info) {
            code += &format!("    {}\n", style.paint(Colour::Dim, &way));
        }
        format!(
            "  {}  {}\n{code}",
            style.paint(colour, &label),
            style.paint(Colour::None, &format!("{place}{}{accepted}", finding.message))
        )
    };
    findings.iter().map(line).collect()
}
