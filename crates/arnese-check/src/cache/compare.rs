//! Finding the first change between two fingerprints.

use arnese_wire::BlockKind;

use super::fingerprint::{Part, tokens};
use super::{Cause, Change, Fingerprint, Section};

/// How many positions the API looks back from a marker, that of the marker included.
const LOOKBACK: usize = 20;

/// A change, before its cost is counted.
struct Difference {
    cause: Cause,
    at: String,
    spans: Option<[std::ops::Range<usize>; 2]>,
    section: Section,
    /// How many parts of the earlier request come before it.
    intact: usize,
}

impl Fingerprint {
    /// The first change since `earlier`, or nothing if this request can read all that it cached.
    ///
    /// Appending is no change, and neither is going back to an earlier point.
    pub fn change_from(&self, earlier: &Self) -> Option<Change> {
        if self.continues_thread || earlier.continues_thread {
            return None;
        }
        let in_section =
            |section| self.setting_change(earlier, section).or_else(|| self.edit(earlier, section));
        let edit =
            [Section::Tools, Section::System, Section::Messages].into_iter().find_map(in_section);
        let Difference { cause, at, spans, section, intact } =
            edit.or_else(|| self.marker_fault(earlier))?;
        let is_about_markers = matches!(cause, Cause::NoMarker | Cause::MarkerStuck);
        let end = if is_about_markers { earlier.parts.len() } else { earlier.cached() };
        let mut pairs =
            earlier.section(Section::Messages).iter().zip(self.section(Section::Messages));
        let first_edited = pairs.find(|(old, new)| old.digest != new.digest);
        Some(Change {
            cause,
            at,
            spans,
            lost_from: section,
            lost_tokens: tokens(earlier.parts.get(intact..end).unwrap_or_default()),
            breaks_thinking: self.binds_thinking && self.has_unbound_thinking(earlier),
            edits_reply: first_edited.is_some_and(|(old, _)| old.is_reply()),
        })
    }

    fn setting_change(&self, earlier: &Self, section: Section) -> Option<Difference> {
        let mut pairs = earlier.settings.iter().zip(&self.settings);
        let (_, setting) =
            pairs.find(|(old, new)| new.section == section && old.digest != new.digest)?;
        let cause =
            if setting.name == "model" { Cause::ModelChanged } else { Cause::SettingChanged };
        Some(Difference {
            cause,
            at: setting.name.into(),
            spans: None,
            section,
            intact: earlier.start_of(section),
        })
    }

    fn edit(&self, earlier: &Self, section: Section) -> Option<Difference> {
        let (before, after) = (earlier.section(section), self.section(section));
        let is_same =
            |(old, new): &(&Part, &Part)| (old.digest, old.order) == (new.digest, new.order);
        let same = before.iter().zip(after).take_while(is_same).count();
        let (before, after) = (&before[same..], &after[same..]);
        let (old, new) = (before.first(), after.first());
        if section == Section::Messages && (old.is_none() || new.is_none()) {
            return None;
        }
        let lacks = |parts: &[Part], tool: &Part| {
            tool.tool_name().is_some()
                && parts.iter().all(|part| part.tool_name() != tool.tool_name())
        };
        let (cause, place) = match (old, new) {
            (Some(old), Some(new)) if old.digest == new.digest => (Cause::KeysReordered, new),
            (_, Some(new)) if lacks(before, new) => (Cause::ToolAdded, new),
            (Some(old), _) if lacks(after, old) => (Cause::ToolRemoved, old),
            (Some(old), Some(new)) if old.tool_name() != new.tool_name() => {
                (Cause::ToolsReordered, new)
            }
            (_, Some(new)) if new.tool_name().is_some() => (Cause::ToolEdited, new),
            (Some(old), Some(new)) if old.is_thinking() && !new.is_thinking() => {
                (Cause::ThinkingDropped, old)
            }
            (Some(old), Some(new)) if section == Section::Messages => {
                let is_trimmed = before.iter().any(|later| later.digest == new.digest);
                if is_trimmed { (Cause::HistoryTrimmed, old) } else { (Cause::MessageEdited, new) }
            }
            _ => (Cause::SystemChanged, new.or(old)?),
        };
        let is_replaced = matches!(
            cause,
            Cause::KeysReordered | Cause::ToolEdited | Cause::MessageEdited | Cause::SystemChanged
        );
        let spans = old
            .zip(new)
            .filter(|_| is_replaced)
            .map(|(old, new)| [old.span.clone(), new.span.clone()]);
        // An entry ends at a marker, so what lies between the last one and the change is lost too.
        let unchanged = &earlier.parts[..earlier.start_of(section) + same];
        let intact = match section {
            Section::Messages => unchanged.len(),
            _ => unchanged.iter().rposition(|part| part.is_marked).map_or(0, |last| last + 1),
        };
        Some(Difference { cause, at: place.path(), spans, section, intact })
    }

    /// What keeps the cache from being read although the prompt has only grown.
    fn marker_fault(&self, earlier: &Self) -> Option<Difference> {
        let fault = |cause, at, intact: usize| {
            let section = self.parts.get(intact)?.section;
            Some(Difference { cause, at, spans: None, section, intact })
        };
        let cached = earlier.cached();
        if self.cached() == 0 || cached == 0 {
            return fault(Cause::NoMarker, "cache_control".into(), 0);
        }
        let from_last =
            self.parts.get(cached - 1..).filter(|_| self.parts.len() >= earlier.parts.len())?;
        let runs = |one: &Part, next: &Part| {
            one.kind() == next.kind()
                && matches!(one.kind(), Some(BlockKind::Call | BlockKind::Result))
        };
        if !from_last.chunk_by(runs).take(LOOKBACK).flatten().any(|part| part.is_marked) {
            let readable =
                earlier.parts[..cached].iter().zip(&self.parts).rposition(|(_, new)| new.is_marked);
            return fault(
                Cause::MarkerOutOfReach,
                from_last[0].path(),
                readable.map_or(0, |last| last + 1),
            );
        }
        let left_behind = &earlier.parts[cached..];
        let is_stuck = self.cached() == cached
            && self.parts.len() > earlier.parts.len()
            && from_last[0].section == Section::Messages
            && left_behind.iter().any(Part::is_reply);
        is_stuck.then(|| fault(Cause::MarkerStuck, from_last[0].path(), cached))?
    }

    /// Whether thinking follows an edit, or a gap among the thinking blocks that were kept.
    fn has_unbound_thinking(&self, earlier: &Self) -> bool {
        let mut old = earlier.parts.iter().peekable();
        let mut has_kept_thinking = false;
        for (index, new) in self.parts.iter().enumerate() {
            let mut is_gap = false;
            while old.next_if(|old| old.is_thinking() && old.digest != new.digest).is_some() {
                is_gap = has_kept_thinking;
            }
            has_kept_thinking |= new.is_thinking();
            let is_edited = match old.next() {
                Some(old) => old.digest != new.digest,
                None if is_gap => true,
                None => return false,
            };
            if is_gap || is_edited {
                return self.parts[index..].iter().any(Part::is_thinking);
            }
        }
        false
    }
}
