//! The calls of one reply, and those that outlive theirs: which may run, and when.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::protocol::*;
use crate::tool::Verdict;
use crate::{Effect, Why};

type Commands = VecDeque<Command>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Batch {
    /// In the model's order. Background calls of earlier turns come first.
    slots: Vec<Slot>,
    /// The calls that started while the reply streams.
    early: Vec<CallFacts>,
    /// A call of the streaming reply had to wait, so all after it must too.
    early_ended: bool,
    /// A late result or steering has come, so the model's `wait` is over.
    woken: bool,
    overlap: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Slot {
    call: CallFacts,
    state: State,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum State {
    ToAsk(Why),
    Asked(Why),
    /// Nobody could answer.
    Waiting(Why),
    Ready,
    Running,
    Aborting,
    Done {
        failed: bool,
        digest: u64,
    },
}

const NOT_RUN: State = State::Done { failed: true, digest: 0 };

impl Slot {
    fn reads(&self) -> bool {
        self.call.policy.effect == Effect::ReadOnly
    }

    fn is_running(&self) -> bool {
        matches!(self.state, State::Running | State::Aborting)
    }

    fn is_unsettled(&self) -> bool {
        matches!(self.state, State::ToAsk(_) | State::Asked(_) | State::Waiting(_))
    }

    fn is_unstarted(&self) -> bool {
        self.is_unsettled() || self.state == State::Ready
    }

    /// Whether the model can be asked again without more from this call.
    fn is_answered(&self) -> bool {
        matches!(self.state, State::Done { .. }) || self.call.detached && self.is_running()
    }

    fn skip(&mut self, why: Skip, commands: &mut Commands) {
        self.state = NOT_RUN;
        commands.push_back(Command::Skip(self.call.id.clone(), why));
    }

    fn abort(&mut self, commands: &mut Commands) {
        self.state = State::Aborting;
        commands.push_back(Command::Abort(self.call.id.clone()));
    }

    fn gate(&mut self, commands: &mut Commands) {
        let call = &self.call;
        match (call.progress, call.policy.verdict(call.after_untrusted, call.repeats_unknown)) {
            (Progress::Done { failed }, _) => self.state = State::Done { failed, digest: 0 },
            (Progress::Started, _) if !call.policy.effect.is_repeatable() => {
                self.skip(Skip::Lost, commands)
            }
            _ if call.kind == CallKind::Invalid => self.skip(Skip::Invalid, commands),
            (_, Verdict::Deny) => self.skip(Skip::Forbidden, commands),
            (Progress::Approved, _) | (_, Verdict::Run) => self.state = State::Ready,
            (_, Verdict::Ask(why)) => self.state = State::ToAsk(why),
        }
    }
}

impl Batch {
    pub(super) fn new(overlap: usize) -> Self {
        let overlap = overlap.max(1);
        Self { slots: Vec::new(), early: Vec::new(), early_ended: false, woken: false, overlap }
    }

    pub(super) fn is_running(&self) -> bool {
        self.slots.iter().any(Slot::is_running)
    }

    /// Whether a required call has run or has been denied, if either.
    pub(super) fn required_call_ran(&self) -> Option<bool> {
        let required =
            self.slots.iter().filter(|slot| slot.call.is_required && !slot.is_unstarted());
        required.map(|slot| slot.state != NOT_RUN).max()
    }

    pub(super) fn has_results(&self) -> bool {
        self.slots.iter().any(|slot| matches!(slot.state, State::Done { .. }))
    }

    pub(super) fn wake(&mut self) {
        self.woken = true;
    }

    pub(super) fn start_early(&mut self, call: Option<CallFacts>, commands: &mut Commands) {
        let Some(call) = call else { return self.early_ended = true };
        let harmless = call.policy.effect == Effect::ReadOnly
            && !call.policy.outbound
            && call.kind == CallKind::Ordinary
            && call.group.is_none()
            && matches!(call.policy.verdict(call.after_untrusted, false), Verdict::Run);
        let has_room =
            self.early.len() < self.overlap && self.early.iter().all(|other| other.id != call.id);
        self.early_ended |= !(harmless && has_room);
        if !self.early_ended {
            commands.push_back(Command::Run(call.id.clone()));
            self.early.push(call);
        }
    }

    pub(super) fn drop_early(&mut self, commands: &mut Commands) {
        commands.extend(self.early.drain(..).map(|call| Command::Forget(call.id)));
        self.early_ended = false;
    }

    /// Takes the calls of a whole reply, and passes each through the gate.
    pub(super) fn open(&mut self, calls: Vec<CallFacts>, commands: &mut Commands) {
        let same = |(early, whole): &(&CallFacts, &CallFacts)| {
            early.id == whole.id && early.digest == whole.digest
        };
        let started = self.early.iter().zip(&calls).take_while(same).count();
        self.early.drain(..started);
        self.drop_early(commands);

        let first = self.slots.len();
        let mut untrusted_ahead = false;
        for (index, mut call) in calls.into_iter().enumerate() {
            // A write starts only once the calls ahead of it have brought their content in.
            call.after_untrusted |= untrusted_ahead && call.policy.effect != Effect::ReadOnly;
            untrusted_ahead |= call.policy.untrusted;
            let mut slot = Slot { call, state: State::Running };
            if index >= started {
                slot.gate(commands);
            }
            self.slots.push(slot);
        }
        for index in first..self.slots.len() {
            let call = &self.slots[index].call;
            if call.progress == Progress::Started && !call.policy.effect.is_repeatable() {
                self.doubt_repeats_of(call.digest);
            }
        }
    }

    pub(super) fn answered(&mut self, id: &str, answer: Answered) {
        let Some(slot) = self.slots.iter_mut().find(|slot| slot.call.id == id) else { return };
        let State::Asked(why) = slot.state else { return };
        slot.state = match answer {
            Answered::Approved => State::Ready,
            Answered::Denied => NOT_RUN,
            Answered::Later => State::Waiting(why),
        };
    }

    pub(super) fn finished(&mut self, result: &ResultFacts) {
        let running = |slot: &&mut Slot| slot.is_running() && slot.call.id == result.id;
        let Some(slot) = self.slots.iter_mut().find(running) else { return };
        slot.state = State::Done { failed: result.failed, digest: result.digest };
        let digest = slot.call.digest;
        self.woken |= slot.call.detached;
        if result.outcome_unknown {
            self.doubt_repeats_of(digest);
        }
    }

    fn doubt_repeats_of(&mut self, digest: u64) {
        for slot in self.slots.iter_mut().filter(|slot| slot.call.digest == digest) {
            if let (State::Ready, Verdict::Ask(why)) =
                (slot.state, slot.call.policy.verdict(false, true))
            {
                slot.state = State::ToAsk(why);
            }
        }
    }

    pub(super) fn interrupt(&mut self, urgency: Urgency, commands: &mut Commands) {
        for slot in &mut self.slots {
            if slot.is_unstarted() {
                slot.skip(Skip::Cancelled, commands);
            } else if slot.state == State::Running && (urgency == Urgency::Now || slot.reads()) {
                slot.abort(commands);
            }
        }
    }

    pub(super) fn advance(&mut self, commands: &mut Commands) {
        self.halt_failed_groups(commands);
        self.ask_next(commands);
        self.start_ready(commands);
        let in_background = self.slots.iter().any(|slot| slot.call.detached && slot.is_running());
        if self.woken || !in_background {
            let waits =
                |slot: &&mut Slot| slot.call.kind == CallKind::Wait && slot.state == State::Running;
            self.slots.iter_mut().filter(waits).for_each(|slot| slot.abort(commands));
        }
    }

    fn halt_failed_groups(&mut self, commands: &mut Commands) {
        let mut halted = Vec::new();
        for slot in &mut self.slots {
            let Some(group) = slot.call.group.clone() else { continue };
            if slot.is_unstarted() && halted.contains(&group) {
                slot.skip(Skip::GroupFailed, commands);
            } else if matches!(slot.state, State::Done { failed: true, .. }) {
                halted.push(group);
            }
        }
    }

    /// One question at a time, so that a person reads each.
    fn ask_next(&mut self, commands: &mut Commands) {
        let open = |slot: &&mut Slot| matches!(slot.state, State::ToAsk(_) | State::Asked(_));
        if !self.slots.iter().any(|slot| matches!(slot.state, State::Asked(_)))
            && let Some(slot) = self.slots.iter_mut().find(open)
            && let State::ToAsk(why) = slot.state
        {
            slot.state = State::Asked(why);
            commands.push_back(Command::Ask(slot.call.id.clone(), why));
        }
    }

    fn start_ready(&mut self, commands: &mut Commands) {
        let settled = !self.slots.iter().any(Slot::is_unsettled);
        let mut running =
            self.slots.iter().filter(|slot| slot.is_running() && !slot.call.detached).count();
        let mut writing = self.slots.iter().any(|slot| slot.is_running() && !slot.reads());
        let mut member_ahead = false;
        for slot in self.slots.iter_mut().filter(|slot| !slot.is_answered()) {
            let may_start = match slot.reads() {
                true => running < self.overlap && !(member_ahead && slot.call.group.is_some()),
                false => running == 0 && settled && !writing,
            };
            if slot.state == State::Ready && may_start {
                slot.state = State::Running;
                commands.push_back(Command::Run(slot.call.id.clone()));
                writing |= !slot.reads();
                if slot.call.kind == CallKind::Background || slot.call.detached {
                    slot.call.detached = true;
                    commands.push_back(Command::Detach(slot.call.id.clone()));
                    continue;
                }
                running += 1;
            }
            // What waits or writes holds back all that the model put after it.
            if !slot.is_running() || !slot.reads() {
                break;
            }
            member_ahead |= slot.call.group.is_some();
        }
    }

    /// Once every call has its answer: a digest of each finished call with its result.
    pub(super) fn close(&mut self) -> Option<Vec<u64>> {
        if !self.slots.iter().all(Slot::is_answered) {
            return None;
        }
        self.woken = false;
        let done = self.slots.extract_if(.., |slot| !slot.is_running());
        let digest = |slot: Slot| match slot.state {
            State::Done { digest, .. } if slot.call.kind != CallKind::Wait => {
                Some(slot.call.digest ^ digest.rotate_left(1))
            }
            _ => None,
        };
        Some(done.filter_map(digest).collect())
    }

    /// The calls that wait for a person, once nothing else can be done.
    pub(super) fn paused(&self) -> Option<Vec<(String, Why)>> {
        let mut waiting = Vec::new();
        for slot in &self.slots {
            match slot.state {
                State::Waiting(why) => waiting.push((slot.call.id.clone(), why)),
                State::ToAsk(_) | State::Asked(_) => return None,
                _ if slot.is_running() && !slot.call.detached => return None,
                _ => {}
            }
        }
        (!waiting.is_empty()).then_some(waiting)
    }
}
