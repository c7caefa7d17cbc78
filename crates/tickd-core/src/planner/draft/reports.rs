//! Which of the nodes' reports go into an entry, and which wait for the end of a rush.

use tickd_limits::UNFINISHED_RUNS_MAX;

use super::{Draft, TIMER_STEPS_MAX};
use crate::entry::{Expiry, Step};
use crate::planner::Planner;
use crate::planner::news::{News, Rush};
use crate::planner::sizes::{NEWS_BYTES_MAX, report_bytes};
use crate::{Event, JobId, Name, Report};

/// An entry that fires and leases this many is part of a rush.
const RUSH_STARTS_MIN: usize = TIMER_STEPS_MAX / 2;

impl<T> Draft<'_, T> {
    /// A rush lasts while runs start as fast as they fall due. It ends as soon as the results that
    /// it puts off might be what the next start is waiting for.
    pub(super) fn follow_rush(&mut self, timers: usize, leases: usize) {
        let Planner { state, news, placement, .. } = &mut *self.planner;
        let has_room = state.runs.len() < UNFINISHED_RUNS_MAX / 2;
        let is_busy = timers.min(leases) >= RUSH_STARTS_MIN;
        let is_last = news.rush.is_some_and(|rush| rush.goes_on) && leases > 0;
        if has_room && (is_busy || (is_last && placement.is_empty())) {
            let goes_on = timers >= TIMER_STEPS_MAX;
            news.rush = Some(Rush { through: state.version + 1, goes_on });
        } else if news.rush.take_if(|rush| rush.goes_on || !placement.is_empty()).is_some() {
            self.take_put_off_news();
        }
    }

    pub(super) fn take_news(&mut self) {
        let mut bytes = 0;
        while bytes < NEWS_BYTES_MAX
            && let Some((node, news)) = self.planner.news.next()
        {
            match news {
                News::Report(report) => {
                    bytes += report_bytes(&report);
                    self.take_report(node, report);
                }
                News::Gone(incarnations) => {
                    let leases = self.planner.state.leases_of(&node);
                    let gone =
                        leases.filter(|(_, lease)| incarnations.contains(&lease.incarnation));
                    let steps =
                        gone.map(|(token, _)| Step::Expire { token, cause: Expiry::Restart });
                    self.decide_all(steps.collect());
                }
            }
        }
        self.take_put_off_news();
    }

    fn take_put_off_news(&mut self) {
        let mut bytes = 0;
        while bytes < NEWS_BYTES_MAX
            && let Some((node, report)) = self.planner.news.next_put_off()
        {
            bytes += report_bytes(&report);
            self.take_report(node, report);
        }
    }

    /// A run that has ended must not get its job's next one skipped.
    pub(super) fn take_put_off_news_of(&mut self, job: JobId) {
        let Planner { state, news, .. } = &mut *self.planner;
        let job = news.has_put_off().then(|| state.job_by_id(job)).flatten();
        let lane = job.and_then(|job| state.lanes.get(&job.key, job.id));
        let reports = lane.iter().flat_map(|it| &it.runs).filter_map(|&run| news.take_put_off(run));
        for (node, report) in Vec::from_iter(reports) {
            self.take_report(node, report);
        }
    }

    pub(super) fn take_report(&mut self, node: Name, report: Report) {
        if report.event == Event::Refused {
            self.planner.contact.note_refusal(&node, self.now.uptime);
        }
        if !matches!(report.event, Event::Started { .. }) {
            self.settled.push((node.clone(), report.token));
        }
        self.decide(Step::Report { node, report });
    }
}
