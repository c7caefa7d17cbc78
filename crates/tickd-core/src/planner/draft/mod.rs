//! Fills one entry. Each kind of step has its own share of it, so that a flood of one kind delays
//! the others by an entry at most.

mod reports;
mod settling;

use super::fair_timers::NO_HOLD;
use super::sizes::{REQUEST_BYTES_MAX, command_bytes};
use super::{Now, PATROL_INTERVAL, Plan, Planner, Sequel, reserve};
use crate::apply::{Effect, Machine};
use crate::entry::{Expiry, Step};
use crate::history::Write;
use crate::query::request_step;
use crate::{Answer, Command, Entry, FencingToken, Forecast, JobId, Name};

const TIMER_STEPS_MAX: usize = 1024;
const LEASES_MAX: usize = 2048;
const ALERT_STEPS_MAX: usize = 64;

pub(super) struct Draft<'a, T> {
    planner: &'a mut Planner<T>,
    now: Now,
    steps: Vec<Step>,
    writes: Vec<Write>,
    /// These three are for the [`Sequel`].
    answers: Vec<(T, Answer)>,
    touched: Vec<FencingToken>,
    settled: Vec<(Name, FencingToken)>,
}

impl<'a, T> Draft<'a, T> {
    pub(super) fn new(planner: &'a mut Planner<T>, now: Now) -> Draft<'a, T> {
        planner.state.now = planner.state.now.max(now.wall);
        planner.news.note_time(now.uptime);
        let (steps, writes, answers, touched, settled) = Default::default();
        Draft { planner, now, steps, writes, answers, touched, settled }
    }

    /// Results come first, so that a run which has just ended does not block its job's next slot.
    pub(super) fn fill(mut self) -> Option<Plan<T>> {
        self.take_news();
        self.patrol();
        self.take_requests();
        let timers = self.count(Draft::take_timers);
        let leases = if self.planner.is_short_of_disk { 0 } else { self.count(Draft::place) };
        self.follow_rush(timers, leases);
        self.take_alerts();
        if self.steps.is_empty() {
            return None;
        }
        let Planner { term, state, .. } = self.planner;
        let entry =
            Entry { term: *term, basis: state.version, proposed_at: state.now, steps: self.steps };
        state.version += 1;
        let forecast = Forecast { term: *term, state: state.clone(), writes: self.writes };
        let Draft { answers, touched, settled, .. } = self;
        let sequel = Sequel { state: state.clone(), answers, touched, settled };
        Some(Plan { entry, forecast, sequel })
    }

    fn count(&mut self, add_steps: impl FnOnce(&mut Self)) -> usize {
        let before = self.steps.len();
        add_steps(self);
        self.steps.len() - before
    }

    /// Adds a step, and applies it to the planner's state as every replica will to its own.
    fn decide(&mut self, step: Step) -> Option<Answer> {
        let mut machine = Machine::new(&mut self.planner.state);
        let answer = machine.step(&step);
        self.writes.append(&mut machine.writes);
        machine.effects.dedup();
        for effect in machine.effects {
            match effect {
                Effect::Dispatch(token) | Effect::Stop(token) => self.touched.push(token),
                Effect::Reschedule(job) => self.planner.agenda.reschedule(&self.planner.state, job),
                Effect::Reshelve(job) => self.planner.agenda.reshelve(&self.planner.state, job),
                Effect::Rearm(run) => self.planner.rearm(run),
                Effect::Rewatch(job) => self.planner.alerting.rewatch(&self.planner.state, job),
                Effect::Place { run, task } => {
                    self.planner.placement.add(&self.planner.state, run, task)
                }
                Effect::Reroute => {
                    self.planner.must_reroute = true;
                    self.planner.agenda.standby.note_new_routes();
                }
            }
        }
        self.steps.push(step);
        answer
    }

    fn decide_all(&mut self, steps: Vec<Step>) {
        steps.into_iter().for_each(|step| _ = self.decide(step));
    }

    fn patrol(&mut self) {
        let (uptime, planner) = (self.now.uptime, &mut *self.planner);
        if uptime < planner.patrol_at {
            return;
        }
        planner.patrol_at = uptime + PATROL_INTERVAL;
        planner.contact.forget_the_departed(&planner.state, uptime);
        let presence = planner.contact.presence_changes(&planner.state, uptime);
        self.decide_all(presence);
        // A result that has arrived is better than `lost`.
        if self.planner.news.is_empty() {
            self.expire();
        }
        let abandonments = self.planner.placement.abandonments(&self.planner.state);
        self.decide_all(abandonments.take(LEASES_MAX).collect());
    }

    fn expire(&mut self) {
        let expired = self.planner.contact.expired(&self.planner.state, self.now.uptime);
        for (token, run) in Vec::from_iter(expired.take(LEASES_MAX)) {
            if let Some((node, report)) = self.planner.news.take_put_off(run) {
                self.take_report(node, report);
            }
            if self.planner.state.lease(token).is_some() {
                self.decide(Step::Expire { token, cause: Expiry::Silence });
            }
        }
    }

    fn take_requests(&mut self) {
        let (mut bytes, steps_max) = (0, self.steps.len() + TIMER_STEPS_MAX);
        while bytes < REQUEST_BYTES_MAX
            && let Some((ticket, request)) = self.planner.requests.pop_front()
        {
            let is_settled = if self.planner.is_short_of_disk {
                let deleted = reserve::jobs_deleted_by(&self.planner.state, &request);
                deleted.into_iter().all(|job| self.settle(job, steps_max))
            } else {
                self.settle_for(&request.command, steps_max)
            };
            if !is_settled {
                return self.planner.requests.push_front((ticket, request));
            }
            if let Some(job) = self.job_started_by(&request.command) {
                self.take_put_off_news_of(job);
            }
            bytes += command_bytes(&request.command);
            let answer = self.decide(request_step(&self.planner.state, request));
            self.answers.extend(answer.map(|answer| (ticket, answer)));
        }
    }

    fn job_started_by(&self, command: &Command) -> Option<JobId> {
        let job = match command {
            Command::StartRun { job, .. } => job,
            Command::Rerun(rerun) => &rerun.old.job,
            _ => return None,
        };
        Some(self.planner.state.job(job).ok()?.id)
    }

    fn take_timers(&mut self) {
        let (now, steps_max) = (self.planner.state.now, self.steps.len() + TIMER_STEPS_MAX);
        while self.steps.len() < steps_max - TIMER_STEPS_MAX / 2
            && let Some(run) = self.planner.wakes.next_due(now, NO_HOLD)
        {
            // A timer is not moved for every change that makes it needless, so look again.
            self.planner.rearm(run);
            if self.planner.wakes.get(run).is_some_and(|at| at <= now) {
                self.decide(Step::Wake(run));
            }
        }
        if !self.planner.is_short_of_disk {
            self.take_slots(steps_max);
        }
        while self.steps.len() < steps_max
            && let Some(job) = self.planner.agenda.trims.first_due(now)
        {
            self.decide(Step::Trim(job));
        }
    }

    fn take_alerts(&mut self) {
        for _ in 0..ALERT_STEPS_MAX {
            let Some(step) = self.planner.next_alert_step(self.now.uptime) else { return };
            self.decide(step);
        }
    }

    fn place(&mut self) {
        let reservations = self.planner.agenda.standby.review(&self.planner.state);
        self.decide_all(reservations);
        let planner = &mut *self.planner;
        if std::mem::take(&mut planner.must_reroute) {
            planner.placement.reroute(&planner.state);
        }
        if planner.placement.is_empty() {
            return;
        }
        let available = planner.contact.available(&planner.state, self.now.uptime);
        planner.placement.begin_round(&planner.state, available);
        for _ in 0..LEASES_MAX {
            match self.planner.placement.next_lease(&self.planner.state) {
                Some(lease) => self.decide(lease),
                None => return,
            };
        }
    }
}
