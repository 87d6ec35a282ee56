//! What `fix` changed, as a unified diff.

use std::fmt::Write;
use std::ops::Range;

use arnese_wire::json::Kind;
use arnese_wire::{Json, Node};
use imara_diff::{Algorithm, Diff, InternedInput};

/// How many lines of each text are compared at once, which keeps the time linear. One change of
/// over half as many may give a diff that is right, but not the shortest.
const WINDOW: usize = 8192;

/// The unchanged lines that are shown on each side of a change.
const CONTEXT: usize = 3;

/// Some old lines, and the new ones that take their place.
type Change = (Range<usize>, Range<usize>);

/// A request on one line is spread over many first, or all of it would differ.
pub(super) fn unified(source: &str, before: &Json, after: &Json) -> String {
    if before == after {
        return String::new();
    }
    let is_one_line = !before.as_str().contains('\n');
    let [before, after] = [before, after].map(|json| {
        let mut lines = String::new();
        if is_one_line {
            spread(json.root(), 0, &mut lines);
        } else {
            lines += json.as_str();
        }
        lines + "\n"
    });
    let [old, new] = [&before, &after].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let mut out = format!("--- {source}\n+++ {source}\n");
    for hunk in changes(&old, &new).chunk_by(|one, next| next.0.start - one.0.end <= 2 * CONTEXT) {
        write_hunk(&old, &new, hunk, &mut out);
    }
    out
}

fn changes(old: &[&str], new: &[&str]) -> Vec<Change> {
    let (mut found, mut at) = (Vec::new(), (0, 0));
    let mut input = InternedInput::default();
    while at != (old.len(), new.len()) {
        input.clear();
        input.update_before(old[at.0..].iter().copied().take(WINDOW));
        input.update_after(new[at.1..].iter().copied().take(WINDOW));
        let shifted =
            |lines: Range<u32>, by: usize| lines.start as usize + by..lines.end as usize + by;
        let mut next = (at.0 + input.before.len(), at.1 + input.after.len());
        for hunk in Diff::compute(Algorithm::Myers, &input).hunks() {
            // Near the window's end, a line may only seem changed because its match is cut off.
            let is_late = hunk.before.start.max(hunk.after.start) as usize > WINDOW / 2;
            let change = (shifted(hunk.before, at.0), shifted(hunk.after, at.1));
            if is_late {
                next = (change.0.start, change.1.start);
                break;
            }
            found.push(change);
        }
        at = next;
    }
    found
}

fn write_hunk(old: &[&str], new: &[&str], changes: &[Change], out: &mut String) {
    let (first, last) = (&changes[0], &changes[changes.len() - 1]);
    let (lead, trail) = (first.0.start.min(CONTEXT), (old.len() - last.0.end).min(CONTEXT));
    let extent =
        |start: usize, end: usize| format!("{},{}", start - lead + 1, lead + end - start + trail);
    let _ = writeln!(
        out,
        "@@ -{} +{} @@",
        extent(first.0.start, last.0.end),
        extent(first.1.start, last.1.end)
    );
    let mut write =
        |sign: &str, lines: &[&str]| lines.iter().for_each(|line| out.extend([sign, line]));
    let mut shown = first.0.start - lead;
    for (removed, added) in changes {
        write(" ", &old[shown..removed.start]);
        write("-", &old[removed.clone()]);
        write("+", &new[added.clone()]);
        shown = removed.end;
    }
    write(" ", &old[shown..shown + trail]);
}

fn spread(value: Node<'_>, depth: usize, out: &mut String) {
    let raw = value.raw();
    if value.is_empty() || !matches!(value.kind(), Kind::Array | Kind::Object) {
        return out.push_str(raw);
    }
    let new_line = |out: &mut String, depth: usize| {
        out.push('\n');
        out.extend(std::iter::repeat_n("  ", depth));
    };
    let fields = value.entries().map(|(key, value)| (Some(key), value));
    for (index, (key, member)) in fields.chain(value.items().map(|item| (None, item))).enumerate() {
        out.push_str(if index == 0 { &raw[..1] } else { "," });
        new_line(out, depth + 1);
        out.extend(key.into_iter().flat_map(|key| [key.raw(), ": "]));
        spread(member, depth + 1, out);
    }
    new_line(out, depth);
    out.push_str(&raw[raw.len() - 1..]);
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Applies a diff as `patch` does, and checks its line numbers and context on the way.
    fn patched(text: &str, diff: &str) -> Vec<String> {
        let (mut old, mut new) = (text.lines().enumerate().peekable(), Vec::new());
        for line in diff.lines().skip(2) {
            let (sign, rest) = line.split_at(1);
            if sign == "@" {
                let numbers: Vec<usize> =
                    rest.split(['-', '+', ',', ' ']).flat_map(str::parse).collect();
                while let Some((_, line)) = old.next_if(|(index, _)| index + 1 < numbers[0]) {
                    new.push(line.into());
                }
                assert_eq!(new.len() + 1, numbers[2]);
                continue;
            }
            assert!(sign == "+" || old.next().is_some_and(|(_, own)| own == rest));
            new.extend((sign != "-").then(|| rest.into()));
        }
        new.into_iter().chain(old.map(|(_, line)| line.into())).collect()
    }

    #[test]
    fn a_diff_over_many_windows_is_right_and_short() {
        let mut rng = fastrand::Rng::with_seed(1);
        let old = Vec::from_iter((0..3 * WINDOW).map(|n| if n % 3 == 0 { n } else { 0 }));
        let text = |items: &[usize]| serde_json::to_string_pretty(items).expect("numbers are JSON");
        for (edits, run) in [(1, 1), (300, 3), (1, WINDOW + 9)] {
            let mut new = old.clone();
            for _ in 0..edits {
                let at = rng.usize(..new.len() - 9);
                new.splice(at..at + rng.usize(..3), vec![1; run]);
            }
            for (from, to) in [(text(&old), text(&new)), (text(&new), text(&old))] {
                let [before, after] = [&from, &to].map(|it| it.parse().expect("it is JSON"));
                let diff = unified("in", &before, &after);
                assert!(patched(&from, &diff).iter().eq(to.lines()), "{edits} of {run}");
                assert!(run > WINDOW || diff.lines().count() < 16 * edits, "{edits} of {run}");
            }
        }
    }
}
