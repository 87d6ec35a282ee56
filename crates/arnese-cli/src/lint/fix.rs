//! `arnese fix`.

use std::io::{BufWriter, IsTerminal, Write};
use std::path::PathBuf;
use std::time::Duration;

use arnese_check::{Fixed, Mode, Safety, Severity, fix};
use arnese_wire::json::Kind;
use arnese_wire::{Json, Node};

use super::diagnostic::{BOLD, Printer};
use super::snippet::one_line;
use super::{Settings, counted};
use crate::input::{Input, Saved};
use crate::{Status, terminal};

/// After this long, a diff is given as it stands: right, but perhaps not the shortest.
const DIFF_PATIENCE: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
#[command(after_help = "Examples:
  arnese fix request.json > mended.json
  arnese fix request.json --unsafe --diff")]
pub(crate) struct Args {
    /// Anything that `arnese check` reads. It is never written to
    #[arg(default_value = "-")]
    file: PathBuf,
    #[command(flatten)]
    settings: Settings,
    /// Also make repairs that change the meaning, such as renaming a tool
    #[arg(long = "unsafe")]
    is_unsafe: bool,
    /// Print what would change, in place of the mended request
    #[arg(long)]
    diff: bool,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Status> {
    let mut options = args.settings.options()?;
    options.errors_only = true;
    let mode = if args.is_unsafe { Mode::Unsafe } else { Mode::Safe };
    let input = Input::read(&args.file)?;
    let mut log = BufWriter::new(anstream::stderr().lock());
    let (mut output, mut copied) = (String::new(), 0);
    let (mut left, mut done, mut needs_unsafe) = (Printer::default(), 0, false);
    for saved in input.requests() {
        let saved = saved?;
        let fixed = fix(&saved.body, &saved.options(&options), mode);
        report(&mut log, &mut left, &saved, &fixed)?;
        done += fixed.done.len();
        needs_unsafe |= fixed.left.iter().any(|finding| finding.fix == Some(Safety::Unsafe));
        let mended = saved.as_given(&fixed.json);
        if args.diff {
            output += &diff(&saved.source, &saved.as_given(&saved.body), &mended);
        } else {
            output.extend([&input.text[copied..saved.span.start], &mended]);
            copied = saved.span.end;
        }
    }
    if !args.diff {
        output += &input.text[copied..];
    }

    let errors = left.count(Severity::Error);
    let hint = if needs_unsafe && !args.is_unsafe { " `--unsafe` mends more." } else { "" };
    writeln!(log, "{} made, {} left.{hint}", counted(done, "repair"), counted(errors, "error"))?;
    log.flush()?;
    let mut stdout = std::io::stdout().lock();
    let shown =
        if stdout.is_terminal() { terminal::visible(&output) } else { output.as_str().into() };
    stdout.write_all(shown.as_bytes())?;
    Ok(if errors == 0 { Status::Done } else { Status::Unfinished })
}

fn report(
    log: &mut impl Write,
    left: &mut Printer,
    saved: &Saved,
    fixed: &Fixed,
) -> std::io::Result<()> {
    for repair in &fixed.done {
        let caution = if repair.safety == Safety::Unsafe { " (unsafe)" } else { "" };
        let line =
            one_line(&format!("{} {}: {}{caution}", saved.source, repair.at, repair.message));
        writeln!(log, "{BOLD}fixed[{}]{BOLD:#}: {line}", repair.rule.name)?;
    }
    let body = fixed.json.as_str();
    fixed
        .left
        .iter()
        .try_for_each(|it| left.print_apart(log, &saved.source, body, &saved.path(it), it))
}

/// A unified diff. A request on one line is spread over many first, or all of it would differ.
fn diff(source: &str, before: &str, after: &str) -> String {
    if before == after {
        return String::new();
    }
    let [before, after] = [before, after].map(|text| {
        let mut lines = String::new();
        match text.parse::<Json>() {
            Ok(json) if !before.contains('\n') => spread(json.root(), 0, &mut lines),
            _ => lines += text,
        }
        lines + "\n"
    });
    let diff = similar::TextDiff::configure().timeout(DIFF_PATIENCE).diff_lines(&before, &after);
    diff.unified_diff().header(source, source).to_string()
}

fn spread(value: Node<'_>, depth: usize, out: &mut String) {
    let raw = value.raw();
    if value.is_empty() || !matches!(value.kind(), Kind::Array | Kind::Object) {
        return out.push_str(raw);
    }
    let fields = value.entries().map(|(key, value)| (format!("{}: ", key.raw()), value));
    let members = fields.chain(value.items().map(|item| (String::new(), item)));
    for (index, (key, member)) in members.enumerate() {
        out.extend([if index == 0 { &raw[..1] } else { "," }, "\n", &"  ".repeat(depth + 1), &key]);
        spread(member, depth + 1, out);
    }
    out.extend(["\n", &"  ".repeat(depth), &raw[raw.len() - 1..]]);
}
