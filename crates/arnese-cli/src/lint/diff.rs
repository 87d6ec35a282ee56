//! What `fix` changed, as a unified diff.

use arnese_wire::json::Kind;
use arnese_wire::{Json, Node};
use imara_diff::{Algorithm, BasicLineDiffPrinter, Diff, InternedInput, UnifiedDiffConfig};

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
    let input = InternedInput::new(&*before, &*after);
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_lines(&input);
    let printer = BasicLineDiffPrinter(&input.interner);
    let hunks = diff.unified_diff(&printer, UnifiedDiffConfig::default(), &input);
    format!("--- {source}\n+++ {source}\n{hunks}")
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
