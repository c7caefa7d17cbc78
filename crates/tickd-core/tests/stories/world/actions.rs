//! What users ask for, and what nodes report.

use tickd_core::*;

use super::{Start, World};
use crate::build::{job_document, start_run};

impl World {
    pub(crate) fn request(&mut self, command: Command) -> Request {
        self.counter += 1;
        let key = u128::from(self.counter).to_be_bytes();
        Request {
            id: RequestId { key, fingerprint: key },
            caller: Caller::Admin,
            actor: "admin".into(),
            command,
        }
    }

    pub(crate) fn submit(&mut self, request: Request) -> Answer {
        self.planner.request((), request);
        self.settle().unwrap()
    }

    pub(crate) fn ask(&mut self, command: Command) -> Answer {
        let request = self.request(command);
        self.submit(request)
    }

    pub(crate) fn apply_all(&mut self, documents: Vec<Document>) -> Answer {
        let puts = documents.into_iter().map(|document| Put { document, expected: None });
        self.ask(Command::Apply(puts.collect()))
    }

    pub(crate) fn put(&mut self, name: &str, definition: JobDef) -> Change {
        match self.apply_all(vec![job_document(name, definition)]).unwrap() {
            Reply::Applied(changes) => changes[0],
            other => panic!("{other:?}"),
        }
    }

    pub(crate) fn new_run(&mut self, command: Command) -> RunId {
        match self.ask(command).unwrap() {
            Reply::Run(id) => id,
            other => panic!("{other:?}"),
        }
    }

    pub(crate) fn run_now(&mut self, job: &str) -> RunId {
        self.new_run(start_run(job))
    }

    pub(crate) fn intervene(&mut self, run: RunId, task: Option<&str>, action: Intervention) {
        self.ask(Command::Intervene { run, task: task.map(Name::from), action }).unwrap();
    }

    pub(crate) fn finished(&self, start: &Start, outcome: Outcome) -> Event {
        let result = AttemptResult {
            outcome,
            finished_at: self.now.wall,
            exit_code: Some(i32::from(outcome != Outcome::Succeeded)),
            signal: None,
            error: None,
            output: Some(format!("from {}", start.task).into()),
            product: None,
        };
        Event::Finished { started_at: Some(start.at), result }
    }

    pub(super) fn send(&mut self, start: &Start, event: Event) {
        self.planner.report(&start.node, Report { token: start.token, run: start.run, event });
    }

    pub(crate) fn report(&mut self, start: &Start, event: Event) {
        self.send(start, event);
        self.settle();
    }

    pub(crate) fn end(&mut self, start: &Start, outcome: Outcome) {
        self.report(start, self.finished(start, outcome));
    }

    pub(crate) fn last_start(&self) -> Start {
        self.starts.last().unwrap().clone()
    }

    /// Ends the latest attempt of the task at `path`.
    pub(crate) fn end_task(&mut self, path: &str, outcome: Outcome) {
        let start = self.starts.iter().rfind(|start| start.task == path);
        self.end(&start.unwrap_or_else(|| panic!("`{path}` has not started")).clone(), outcome);
    }
}
