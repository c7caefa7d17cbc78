//! The few calls of Docker's Engine API that a task needs.

use std::time::Duration;

use bollard::errors::Error as BollardError;
use bollard::query_parameters::{
    AttachContainerOptionsBuilder, CreateContainerOptionsBuilder, CreateImageOptionsBuilder,
    KillContainerOptionsBuilder, RemoveContainerOptionsBuilder,
};
use bollard::{API_DEFAULT_VERSION, Docker};
use futures_util::{Stream, StreamExt, TryStreamExt, future};

use crate::watchdog::wire::Exit;

/// Callers give up on a pull after this long.
pub(crate) const PULL_TIME_MAX: Duration = Duration::from_secs(3600);
/// For the start of each answer. A pull, a wait and a log go on for longer.
const ANSWER_SECONDS_MAX: u64 = 120;

pub(crate) struct Engine(Docker);

#[derive(Debug, thiserror::Error)]
pub(crate) enum EngineError {
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Refused(String),
    /// The call may or may not have had its effect.
    #[error("no answer from Docker: {0}")]
    Silent(String),
}

impl From<BollardError> for EngineError {
    fn from(error: BollardError) -> EngineError {
        match error {
            BollardError::DockerResponseServerError { status_code: 404, message } => {
                EngineError::NotFound(message)
            }
            BollardError::DockerResponseServerError { message, .. }
            | BollardError::DockerStreamError { error: message } => EngineError::Refused(message),
            other => EngineError::Silent(tickd_http::root_cause(&other)),
        }
    }
}

impl Engine {
    pub(crate) async fn connect(socket: &str) -> Result<Engine, EngineError> {
        let docker = Docker::connect_with_unix(socket, ANSWER_SECONDS_MAX, API_DEFAULT_VERSION)?;
        Ok(Engine(docker.negotiate_version().await?))
    }

    pub(super) async fn pull(&self, image: &str) -> Result<(), EngineError> {
        let options = CreateImageOptionsBuilder::new().from_image(&with_tag(image)).build();
        let progress = self.0.create_image(Some(options), None, None);
        Ok(progress.try_for_each(|_| future::ok(())).await?)
    }

    pub(crate) async fn pull_if_missing(&self, image: &str) -> Result<(), EngineError> {
        match self.0.inspect_image(image).await.map_err(EngineError::from) {
            Err(EngineError::NotFound(_)) => self.pull(image).await,
            found => found.map(drop),
        }
    }

    /// `settings` is the request's body, as JSON.
    pub(super) async fn create(&self, name: &str, settings: &str) -> Result<(), EngineError> {
        let settings = serde_json::from_str(settings).expect("the node wrote it from this type");
        let options = CreateContainerOptionsBuilder::new().name(name).build();
        Ok(self.0.create_container(Some(options), settings).await.map(drop)?)
    }

    /// Standard output and standard error, until the container exits.
    pub(super) async fn attach(
        &self,
        name: &str,
    ) -> Result<impl Stream<Item = impl AsRef<[u8]> + Send + use<>> + Send + use<>, EngineError>
    {
        let options = AttachContainerOptionsBuilder::new().stream(true).stdout(true).stderr(true);
        let attached = self.0.attach_container(name, Some(options.build())).await?;
        Ok(attached.output.scan((), |(), piece| future::ready(piece.ok())))
    }

    pub(super) async fn start(&self, name: &str) -> Result<(), EngineError> {
        Ok(self.0.start_container(name, None).await?)
    }

    pub(super) async fn signal(&self, name: &str, signal: &str) -> Result<(), EngineError> {
        let options = KillContainerOptionsBuilder::new().signal(signal).build();
        Ok(self.0.kill_container(name, Some(options)).await?)
    }

    pub(super) async fn wait(&self, name: &str) -> Result<Exit, EngineError> {
        // The answer is not used, since it says nothing of memory.
        self.0.wait_container(name, None).for_each(|_| future::ready(())).await;
        let state = self.0.inspect_container(name, None).await?.state.unwrap_or_default();
        let code = state.exit_code.and_then(|code| i32::try_from(code).ok());
        match code.filter(|_| state.running == Some(false)) {
            Some(code @ 1..) if state.oom_killed == Some(true) => Ok(Exit::OutOfMemory(code)),
            Some(code) => Ok(Exit::Code(code)),
            None => Err(EngineError::Silent("the connection broke".into())),
        }
    }

    /// Kills it if it runs. Its anonymous volumes go with it, and named ones stay.
    pub(super) async fn remove(&self, name: &str) -> Result<(), EngineError> {
        let options = RemoveContainerOptionsBuilder::new().force(true).v(true).build();
        match self.0.remove_container(name, Some(options)).await.map_err(EngineError::from) {
            Err(EngineError::NotFound(_)) => Ok(()),
            removed => removed,
        }
    }
}

/// Asked for an image without a tag or digest, Docker pulls every tag that it has.
fn with_tag(image: &str) -> String {
    let name = image.rsplit_once('/').map_or(image, |(_, name)| name);
    if name.contains(':') { image.to_owned() } else { format!("{image}:latest") }
}
