//! Calls helpers with their known arguments, and keeps each call's answers for the rest of the judgement.
//!
//! A recursive call does not wait for its answers. It subscribes to them, and the rest of its clause is run on
//! each as it comes. So each answer is joined once, and a long chain needs no deep stack.

use super::memo::{Call, Subscription, Task, prefixed};
use super::{Frame, Interpreter, Ran};
use crate::limits;
use crate::own_rules::cell::{Cell, Cells};
use crate::own_rules::plan::{Action, Routine, Step};

/// What the records around a call, an answer or a subscription weigh, in values.
const OVERHEAD: usize = 3;

impl<'t> Interpreter<'t> {
    /// Finds every answer of a call. Helpers that are under way are never among those that it needs.
    pub(super) fn complete(&mut self, procedure: usize, arguments: &[Cell]) -> Ran<u32> {
        let others = self.memo.tasks.len();
        let call = self.open(procedure, arguments)?;
        while self.memo.tasks.len() > others {
            match self.memo.tasks.pop() {
                Some(Task::Start(call)) => self.start_call(call)?,
                Some(Task::Resume(subscription)) => self.resume(subscription as usize)?,
                None => {}
            }
        }
        Ok(call)
    }

    pub(super) fn subscribe(
        &mut self,
        procedure: usize,
        arguments: &[Cell],
        from: (usize, usize),
        frame: &[Cell],
    ) -> Ran<()> {
        self.hold(frame.len() + OVERHEAD)?;
        let (call, number) = (self.open(procedure, arguments)?, self.memo.subscriptions.len() as u32);
        self.memo.subscriptions.push(Subscription {
            call,
            from,
            frame: frame.into(),
            answers_seen: 0,
            is_queued: true,
        });
        self.memo.calls[call as usize].subscriptions.push(number);
        self.memo.tasks.push(Task::Resume(number));
        Ok(())
    }

    /// The routines that may answer a call, but for those that are switched off.
    pub(in crate::own_rules) fn routines(
        &self,
        procedure: usize,
        arguments: &[Cell],
    ) -> impl Iterator<Item = usize> + use<'t> {
        let (plan, switched_off) = (self.plan, self.switched_off);
        let procedure = &plan.procedures[procedure];
        let all = procedure.by_arguments.get(arguments).into_iter().flatten().chain(&procedure.routines);
        all.copied().filter(move |routine| !switched_off.0.contains(&plan.routines[*routine].clause))
    }

    /// A frame with the arguments in it, if they fit the routine's head.
    pub(in crate::own_rules) fn enter(&mut self, routine: &Routine, arguments: &[Cell]) -> Ran<Option<Frame>> {
        self.spend(1)?;
        let mut frame = Self::frame(routine);
        for (usage, argument) in routine.parameters.iter().zip(arguments) {
            if !self.apply(usage, *argument, &mut frame)? {
                return Ok(None);
            }
        }
        Ok(Some(frame))
    }

    pub(in crate::own_rules) fn derivation(&self, answer: u32) -> Option<(usize, Frame)> {
        self.memo.derivations.get(answer as usize).map(|(routine, frame)| (*routine, Frame::from_slice(frame)))
    }

    fn open(&mut self, procedure: usize, arguments: &[Cell]) -> Ran<u32> {
        let (call, is_new) = self.memo.call_keys.insert(&prefixed(procedure as u32, arguments));
        if is_new {
            self.hold(arguments.len() + 2 * OVERHEAD)?;
            self.memo.calls.push(Call::default());
            self.memo.tasks.push(Task::Start(call));
        }
        Ok(call)
    }

    fn start_call(&mut self, call: u32) -> Ran<()> {
        let (plan, key) = (self.plan, Cells::from_slice(self.memo.call_keys.get(call)));
        for number in self.routines(key[0].index() as usize, &key[1..]) {
            let routine = &plan.routines[number];
            if let Some(mut frame) = self.enter(routine, &key[1..])? {
                frame[routine.call_slot] = Cell::from_index(call);
                self.derive(number, &routine.steps, &mut frame)?;
            }
        }
        Ok(())
    }

    fn resume(&mut self, number: usize) -> Ran<()> {
        let Subscription { call, from: (routine, step), ref frame, answers_seen: mut seen, .. } =
            self.memo.subscriptions[number];
        let (mut frame, steps) = (Frame::from_slice(frame), &self.plan.routines[routine].steps);
        let Action::Read(read) = &steps[step].action else { return Ok(()) };
        while let Some(answer) = self.memo.answer(call, seen) {
            seen += 1;
            if self.matches_answer(read, answer, &mut frame)? {
                self.derive(routine, &steps[step + 1..], &mut frame)?;
            }
        }
        let subscription = &mut self.memo.subscriptions[number];
        (subscription.answers_seen, subscription.is_queued) = (seen, false);
        Ok(())
    }

    /// Runs a routine's last steps, and adds an answer for each match.
    fn derive(&mut self, routine: usize, steps: &'t [Step], frame: &mut [Cell]) -> Ran<()> {
        self.each_match(steps, frame, &mut |interpreter, frame| {
            interpreter.add_answer(routine, frame).map(|()| false)
        })?;
        Ok(())
    }

    fn add_answer(&mut self, number: usize, frame: &[Cell]) -> Ran<()> {
        let routine = &self.plan.routines[number];
        let call = frame[routine.call_slot].index();
        let mut tuple = prefixed(call, &[]);
        for result in &routine.results {
            tuple.push(self.evaluate(result, frame)?);
        }
        let (answer, is_new) = self.memo.answers.insert(&tuple);
        if !is_new {
            return Ok(());
        }
        self.hold(routine.results.len() + OVERHEAD)?;
        let memo = &mut self.memo;
        if self.keeps_derivations && memo.derivation_values < limits::RULE_HELD_VALUES {
            memo.derivation_values += frame.len() + OVERHEAD;
            memo.derivations.push((number, frame.into()));
        }
        let call = &mut memo.calls[call as usize];
        call.answers.push(answer);
        for &waiting in &call.subscriptions {
            if !std::mem::replace(&mut memo.subscriptions[waiting as usize].is_queued, true) {
                memo.tasks.push(Task::Resume(waiting));
            }
        }
        let woken = call.subscriptions.len();
        self.spend(woken / 16)
    }
}
