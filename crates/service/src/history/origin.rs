//! Which release of a span added or removed a line.
//!
//! A line of the new side is followed back, and one of the old side forwards, until an edit holds it.

use std::ops::Range as Lines;

use futures_util::{StreamExt, stream};
use shipdiff_base::error::{Error, Result};
use shipdiff_comparison::probe::{Detail, Probe, Touch};
use shipdiff_diff::Edit;
use shipdiff_domain::{address::Address, log::LineOrigin};
use shipdiff_registry::Wanted;
use shipdiff_worker::job::Task;

use super::{Histories, Range, is_of_one_release, is_silence};
use crate::{
    listings::Freshness,
    request::{Choice, Request, Sides},
};

pub const MAX_FOLLOWED: usize = 200;

pub struct LineAt {
    pub path: String,
    /// From zero.
    pub line: usize,
    pub is_new: bool,
}

impl Histories {
    pub async fn origin(&self, request: &Request, mut at: LineAt, max_releases: usize) -> Result<LineOrigin> {
        let chain = self.chain(request, at.is_new, max_releases).await?;
        self.check_line(&chain[0], &at).await?;
        let mut here = 0;
        let mut there = 1;
        // What is asked ahead assumes the path and that each release can be read, so it starts anew when either fails.
        'anew: while there < chain.len() {
            let (path, is_new, chain) = (at.path.clone(), at.is_new, &chain);
            let pairs = [(here, there)].into_iter().chain((there..chain.len() - 1).map(|index| (index, index + 1)));
            let work =
                stream::iter(pairs).map(|(near, far)| self.edits(in_order(&chain[near], &chain[far], is_new), &path));
            let mut touches = work.buffered(self.window).boxed();
            while let Some(touch) = touches.next().await {
                let touch = match touch {
                    Err(error) if is_of_one_release(&error) && !is_silence(&error) && there + 1 < chain.len() => {
                        there += 1;
                        continue 'anew;
                    }
                    touch => touch?,
                };
                if let Some(shown_as) = at.cross(&touch) {
                    let passed_over =
                        chain[here + 1..there].iter().map(|choice| choice.release.version.clone()).collect();
                    return Ok(LineOrigin {
                        passed_over,
                        ..at.origin(&in_order(&chain[here], &chain[there], is_new), &shown_as)
                    });
                }
                (here, there) = (there, there + 1);
                if at.path != path {
                    continue 'anew;
                }
            }
        }
        Err(Error::not_found("no release in between changed this line: both ends have it"))
    }

    /// The archives from the side that has the line to the other side.
    async fn chain(&self, request: &Request, starts_at_new: bool, max_releases: usize) -> Result<Vec<Choice>> {
        if request.from.package != request.to.package || request.from.is_source() {
            return Err(Error::bad_request("a line is followed only between two releases of one package"));
        }
        let Sides { from: Some(from), to } = self.resolver.resolve(request).await? else {
            return Err(Error::bad_request("a line is followed only between two releases"));
        };
        let [older, newer] = [&from, &to].map(|end| Some(Wanted::Version(end.release.version.clone())));
        let range = Range { from: older, to: newer, has_prereleases: to.release.prerelease };
        let span = self.span(&to.package, &range, Freshness::Recent).await?;
        if span.len > max_releases {
            return Err(Error::bad_request(format!(
                "a line is followed through at most {max_releases} releases, and these are {}",
                span.len
            )));
        }
        let between = (1..span.len).filter_map(|index| to.counterpart_in(&span.release(index)));
        let mut chain: Vec<_> = [to.clone()].into_iter().chain(between).chain([from]).collect();
        if !starts_at_new {
            chain.reverse();
        }
        Ok(chain)
    }

    async fn check_line(&self, release: &Choice, at: &LineAt) -> Result<()> {
        let touch = self.edits(Sides { from: None, to: release.clone() }, &at.path).await?;
        if touch.files.iter().any(|file| file.path == at.path && at.line < file.additions) {
            return Ok(());
        }
        Err(Error::not_found(format!("{} has no line {} in {}", release.release.version, at.line + 1, at.path)))
    }

    async fn edits(&self, sides: Sides<Choice>, path: &str) -> Result<Touch> {
        let probe = Probe { paths: vec![path.to_owned()], detail: Detail::Edits, ..Probe::default() };
        self.run(sides, Task::Probe(probe)).await
    }
}

fn in_order(near: &Choice, far: &Choice, is_near_new: bool) -> Sides<Choice> {
    let (old, new) = if is_near_new { (far, near) } else { (near, far) };
    Sides { from: Some(old.clone()), to: new.clone() }
}

impl LineAt {
    /// Moves to the same line on the other side. If an edit holds it, it stays, and the file's path in the diff is given.
    fn cross(&mut self, touch: &Touch) -> Option<String> {
        for (file, edits) in touch.files.iter().zip(&touch.edits) {
            let old_path = file.old_path.as_ref().unwrap_or(&file.path);
            let (near_path, far_path) = if self.is_new { (&file.path, old_path) } else { (old_path, &file.path) };
            if *near_path != self.path {
                continue;
            }
            let mut ends = edits.iter().map(|edit| self.ends_of(edit));
            let (near, far) = ends.rfind(|(near, _)| near.start <= self.line).unwrap_or_default();
            if near.contains(&self.line) {
                return Some(file.path.clone());
            }
            self.line = far.end + (self.line - near.end);
            self.path.clone_from(far_path);
            return None;
        }
        None
    }

    /// An edit's lines on this side, and on the other.
    fn ends_of(&self, edit: &Edit) -> (Lines<usize>, Lines<usize>) {
        if self.is_new { (edit.new.clone(), edit.old.clone()) } else { (edit.old.clone(), edit.new.clone()) }
    }

    fn origin(&self, sides: &Sides<Choice>, shown_as: &str) -> LineOrigin {
        let (to, from) = (&sides.to, sides.from.as_ref().unwrap_or(&sides.to));
        let label = |choice: &Choice| match &choice.artifact.pick {
            Some(pick) => format!("{}__{pick}", choice.release.version),
            None => choice.release.version.clone(),
        };
        let line = format!("{}{}", if self.is_new { 'R' } else { 'L' }, self.line + 1);
        let page = Address::package(to.package.ecosystem, &to.package.name).below(&label(from)).below(&label(to));
        LineOrigin {
            version: to.release.version.clone(),
            previous: from.release.version.clone(),
            passed_over: Vec::new(),
            path: self.path.clone(),
            line: self.line + 1,
            url: page.with("path", shown_as).with("view", "raw").with("line", line).to_string(),
        }
    }
}
