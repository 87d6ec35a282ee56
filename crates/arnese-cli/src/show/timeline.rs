//! When the model and the tools worked, on a clock that stops while neither does.

use arnese::journal::Span;

use super::transcript::{Entry, Transcript};

/// A longer silence is a wait for a person, and is cut out.
const LONGEST_GAP_MS: u64 = 1000;
const TOOL_LANES: usize = 8;

#[derive(Default)]
pub(super) struct Timeline {
    pub bars: Vec<Bar>,
    /// Where time was cut out, and how much.
    pub cuts: Vec<Span>,
    pub tool_lanes: usize,
    pub total_ms: u64,
    pub model_ms: u64,
    /// Calls that overlap count once.
    pub tool_ms: u64,
}

pub(super) struct Bar {
    pub entry: usize,
    /// The model has lane 0.
    pub lane: usize,
    pub span: Span,
}

impl Timeline {
    pub(super) fn of(transcript: &Transcript<'_>) -> Self {
        let timed =
            transcript.entries.iter().enumerate().filter_map(|(index, entry)| match entry {
                Entry::Turn(turn) => Some((index, true, turn.span?)),
                Entry::Call(call) => Some((index, false, call.span?)),
                _ => None,
            });
        let mut timed: Vec<_> = timed.collect();
        timed.sort_by_key(|(.., span)| span.start_ms);

        let mut timeline = Self::default();
        let mut skipped = timed.first().map_or(0, |(.., span)| span.start_ms);
        let (mut lane_ends, mut tools_end) = ([0; TOOL_LANES], 0);
        for (entry, is_model, Span { start_ms, ms }) in timed {
            let gap = (start_ms - skipped).saturating_sub(timeline.total_ms);
            if gap > LONGEST_GAP_MS {
                skipped += gap;
                timeline.cuts.push(Span { start_ms: timeline.total_ms, ms: gap });
            }
            let start_ms = start_ms - skipped;
            let end = start_ms.saturating_add(ms);
            let mut lane = 0;
            if is_model {
                timeline.model_ms = timeline.model_ms.saturating_add(ms);
            } else {
                timeline.tool_ms += end.saturating_sub(tools_end.max(start_ms));
                tools_end = tools_end.max(end);
                let free = lane_ends.iter().position(|&busy_until| busy_until <= start_ms);
                lane = free.map_or(TOOL_LANES, |free| free + 1);
                lane_ends[lane - 1] = lane_ends[lane - 1].max(end);
            }
            timeline.tool_lanes = timeline.tool_lanes.max(lane);
            timeline.total_ms = timeline.total_ms.max(end);
            timeline.bars.push(Bar { entry, lane, span: Span { start_ms, ms } });
        }
        timeline
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn overlap_counts_once_and_waits_are_cut() {
        let calls = ["a", "b", "c"].map(|id| json!({"type": "tool_use", "id": id, "name": id}));
        let result = |id, start_ms, ms| {
            json!({
                "at_ms": 0, "type": "result", "block": json!({"tool_use_id": id}).to_string(),
                "started": false, "untrusted": false, "outcome_unknown": false,
                "span": {"start_ms": start_ms, "ms": ms},
            })
        };
        let reply = json!({
            "at_ms": 0, "type": "reply", "message": json!({"content": calls}).to_string(),
            "results": [], "turn": "calls", "stop_reason": "tool_use", "untrusted": false,
            "usage": arnese::Usage::default(), "span": {"start_ms": 5000, "ms": 100},
        });
        let records =
            [reply, result("b", 5150, 100), result("a", 5100, 100), result("c", 65_250, 10)];
        let records: Vec<_> = serde_json::from_value(json!(records)).unwrap();

        let timeline = Timeline::of(&crate::show::reader::read(&records));
        let bars: Vec<_> = timeline.bars.iter().map(|bar| (bar.lane, bar.span.start_ms)).collect();
        assert_eq!(bars, [(0, 0), (1, 100), (2, 150), (1, 250)]);
        assert_eq!((timeline.model_ms, timeline.tool_ms, timeline.total_ms), (100, 160, 260));
        assert_eq!(timeline.cuts, [Span { start_ms: 250, ms: 60_000 }]);
    }
}
