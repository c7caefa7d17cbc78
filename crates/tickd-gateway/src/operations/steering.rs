//! Starting runs by hand, and stepping into them.

use tickd_api::document::check_params;
use tickd_api::rest::{self, Backfill, Backfilled, Definition, Intervene, StartRun};
use tickd_core::access::Verb;
use tickd_core::query::Timetable;
use tickd_core::{
    Command, Intervention, Key, Name, Rejection, Reply, Rerun, Resource, RunId, Selection, query,
};
use tickd_replica::View;

use super::gate::{Intent, Sight};
use super::window::Window;
use super::{LINEARIZABLE, Operations, Precondition, Write, now, records, runs};
use crate::convert::{self, task_path, timestamp};
use crate::error::Error;

impl Operations {
    pub async fn start_run(
        &self,
        write: Write,
        job: Key,
        StartRun { params, data_time, tasks }: StartRun,
    ) -> Result<rest::Run, Error> {
        check_params(&params)?;
        let (data_time, tasks) = (data_time.map(timestamp), tasks.map(paths).transpose()?);
        let reply = self.write(&write, Command::StartRun { job, params, data_time, tasks }).await?;
        self.started(reply).await
    }

    pub async fn rerun(
        &self,
        write: Write,
        id: &str,
        asked: rest::Rerun,
    ) -> Result<rest::Run, Error> {
        let id = records::parse_id(id)?;
        let rest::Rerun { only_failed, tasks, downstream, definition, force } = asked;
        let selection = match (only_failed, tasks) {
            (true, Some(_)) => return Err(Error::Exclusive("only_failed", "tasks")),
            (false, None) if downstream => {
                return Err(Error::OnlyWith("downstream", "`tasks` or `only_failed`"));
            }
            (true, None) => Selection::Failed,
            (false, Some(tasks)) => Selection::Tasks(paths(tasks)?),
            (false, None) => Selection::All,
        };
        let original_definition = definition == Definition::Original;
        let intent = Intent::On(Resource::Run(id), Verb::Steer("rerun"));
        let reply = self.decide_and_write(&write, intent, move |view| {
            let old = records::load(view, id)?;
            if old.ending().is_none() {
                return Err(Rejection::RunUnfinished(id).into());
            }
            Ok(Command::Rerun(Rerun { old, selection, downstream, original_definition, force }))
        });
        self.started(reply.await?).await
    }

    pub async fn backfill(
        &self,
        write: Write,
        job: Key,
        asked: Backfill,
    ) -> Result<Backfilled, Error> {
        let Window { from, to } = Window::new(Some(asked.from), Some(asked.to))?;
        let command = Command::Backfill { job: job.clone(), from, to };
        if asked.dry_run {
            let request = self.request(&Write::new(Precondition::None), command);
            return self
                .read(Sight::job(&job), LINEARIZABLE, move |View { state, .. }| {
                    query::dry_run(state, request, now()).1?;
                    let slots =
                        Timetable::of(state, state.job(&job)?)?.backfill(&job, from, to, now())?;
                    let slots = slots.into_iter().map(convert::run::slot).collect();
                    Ok(Backfilled { dry_run: true, slots, runs: Vec::new() })
                })
                .await;
        }
        let Reply::Runs(ids) = self.write(&write, command).await? else {
            return Err(Error::UnexpectedReply);
        };
        self.read_back(move |view| {
            let mut slots = Vec::new();
            for &id in &ids {
                slots.extend(records::find(view, id)?.map(|run| convert::run::slot(run.times)));
            }
            let runs = ids.iter().map(RunId::to_string).collect();
            Ok(Backfilled { dry_run: false, slots, runs })
        })
        .await
    }

    pub async fn intervene(
        &self,
        write: Write,
        id: &str,
        action: Intervention,
        Intervene { task }: Intervene,
    ) -> Result<rest::Run, Error> {
        let run = records::parse_id(id)?;
        let task = task.as_deref().map(task_path);
        self.step_into(write, run, action.verb(), Command::Intervene { run, task, action }).await
    }

    pub async fn release(&self, write: Write, id: &str) -> Result<rest::Run, Error> {
        let run = records::parse_id(id)?;
        self.step_into(write, run, Verb::Steer("release"), Command::Release { run }).await
    }

    async fn step_into(
        &self,
        write: Write,
        id: RunId,
        verb: Verb,
        command: Command,
    ) -> Result<rest::Run, Error> {
        // Only history can tell whose a finished run is, or that it no longer exists.
        let decide = move |view: &View| match records::load(view, id)?.ending() {
            Some(_) => Err(Rejection::RunFinished(id).into()),
            None => Ok(command),
        };
        self.decide_and_write(&write, Intent::On(Resource::Run(id), verb), decide).await?;
        self.read_back(move |view| runs::get(view, id)).await
    }

    async fn started(&self, reply: Reply) -> Result<rest::Run, Error> {
        let Reply::Run(id) = reply else { return Err(Error::UnexpectedReply) };
        self.read_back(move |view| runs::get(view, id)).await
    }
}

fn paths(tasks: Vec<String>) -> Result<Vec<Name>, Error> {
    if tasks.is_empty() {
        return Err(Error::Empty("tasks"));
    }
    Ok(tasks.iter().map(|path| task_path(path)).collect())
}
